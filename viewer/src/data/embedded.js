// The documents inside the page. A large one is a JSON string that holds its text, deflated and in base64.

/** @param {string} id @returns {Promise<string>} Its JSON text */
export async function embeddedText(id) {
  const text = document.getElementById(id)?.textContent ?? "";
  if (!text.startsWith('"')) return text;
  const letters = atob(JSON.parse(text));
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).text();
}
