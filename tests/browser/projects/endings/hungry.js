// Fills 200 MiB, spins for half a second of CPU time, says so, and waits to be ended.
globalThis.kept = Buffer.alloc(200 << 20, 1);
while (process.cpuUsage().user < 500_000);
console.log("fed");
setInterval(() => {}, 1000);
