import { element } from "./dom.js";

/** @type {{runId: string, status: string, jobs: {name: string, state: string}[]}} */
const queue = JSON.parse(document.getElementById("queue-data")?.textContent ?? "");
const list = element("ul");
for (const job of queue.jobs) list.append(element("li", `${job.name}: ${job.state}`));
document.body.append(element("h1", `Run ${queue.runId}: ${queue.status}`), list);
