// Runs the real product on the projects in ../projects. All that it starts or writes ends with cleanUp().
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

const projects = fileURLToPath(new URL("../projects", import.meta.url));
const build = path.resolve(projects, "../../..", process.env.INTERLOCK_BUILD_DIR ?? "build/dev");
const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "interlock-browser-")));
const children = new Set();

export function newFolder(name) {
  return fs.mkdtempSync(path.join(scratch, `${name}-`));
}

function start(program, args, variables = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(INTERLOCK_|CTEST_|TRACEPARENT)/.test(name));
  const env = { ...Object.fromEntries(inherited), ...variables };
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  child.output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
  children.add(child);
  child.ended = once(child, "close").finally(() => children.delete(child));
  return child;
}

export async function cleanUp() {
  for (const child of children) child.kill();
  await Promise.allSettled([...children].map((child) => child.ended));
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}

/** Polls until `probe` gives something, and returns that. */
export async function until(what, probe) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await setTimeout(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export class Evidence {
  constructor(folder = newFolder("evidence")) {
    this.folder = folder;
    this.url = pathToFileURL(this.path("tools.html")).href;
  }

  path(name) {
    return path.join(this.folder, name);
  }

  get queue() {
    return JSON.parse(fs.readFileSync(this.path("tool-queue.json"), "utf8"));
  }

  get trace() {
    return JSON.parse(fs.readFileSync(this.path("tool-trace.json"), "utf8"));
  }

  job(name) {
    return this.queue.jobs.find((job) => job.name === name);
  }

  reached(name, test) {
    const written = () => ["tools.html", "tool-queue.json"].every((file) => fs.existsSync(this.path(file)));
    return until(`${name}: ${test}`, () => written() && test(this.job(name)));
  }

  copy() {
    const copy = new Evidence();
    fs.cpSync(this.folder, copy.folder, { recursive: true });
    return copy;
  }

  /** Starts `interlock view`, and gives its address and a way to stop it. */
  async serve() {
    const server = start(path.join(build, "bin/interlock"), ["view", "--evidence-dir", this.folder]);
    const [url] = await until("interlock view", () => {
      assert.equal(server.exitCode, null, server.output);
      return /http:\/\/127\.0\.0\.1:\d+\S*(?=\s)/.exec(server.output);
    });
    return { url, stop: () => server.kill() && server.ended };
  }
}

export class Checkout {
  static async of(project, ...definitions) {
    const checkout = new Checkout();
    checkout.source = newFolder(project);
    checkout.build = path.join(checkout.source, "build");
    fs.cpSync(path.join(projects, project), checkout.source, { recursive: true });
    const interlock = `-DInterlock_DIR=${path.join(build, "share/cmake/Interlock")}`;
    const cmake = start("cmake", ["-S", checkout.source, "-B", checkout.build, interlock, ...definitions]);
    assert.equal((await cmake.ended)[0], 0, cmake.output);
    return checkout;
  }

  /** Starts ctest. `ended` resolves when it has returned. */
  ctest(locks, ...options) {
    const evidence = new Evidence();
    const variables = { INTERLOCK_LOCK_DIR: locks, INTERLOCK_EVIDENCE_DIR: evidence.folder };
    const ctest = start("ctest", ["--test-dir", this.build, ...options], variables);
    const ended = ctest.ended.then(() => assert.ok(fs.existsSync(evidence.path("tools.html")), ctest.output));
    return { evidence, ended, interrupt: () => ctest.kill("SIGINT") };
  }

  /** Lets the jobs of the contended project end. */
  go() {
    fs.writeFileSync(path.join(this.build, "go"), "");
  }
}

const finished = new Map();

/** The evidence of one whole run of a project, shared by the tests that only read it. */
export function finishedRun(project, definitions = [], options = ["-j4"]) {
  const run = async () => {
    const { evidence, ended } = (await Checkout.of(project, ...definitions)).ctest(newFolder("locks"), ...options);
    await ended;
    return evidence;
  };
  if (!finished.has(project)) finished.set(project, run());
  return finished.get(project);
}

/** More than 10,000 events: 400 jobs pass, one fails, and 9,000 are never started. */
export function crowdedRun() {
  return finishedRun("crowd", ["-DJOBS=400", "-DSPARE_JOBS=9000"], ["--stop-on-failure"]);
}

/** Two checkouts: `kernels` in ours waits for `bench` in theirs, until finish(). */
export async function contention() {
  const [theirs, ours] = await Promise.all([Checkout.of("contended"), Checkout.of("contended")]);
  const locks = newFolder("locks");
  const holder = theirs.ctest(locks, "-j4", "-R", "bench");
  await holder.evidence.reached("bench", (job) => job?.state === "running");
  const waiter = ours.ctest(locks, "-j4", "-E", "bench");
  await waiter.evidence.reached("kernels", (job) => job?.waits.length > 0);
  await waiter.evidence.reached("unit", (job) => job.state === "passed");
  const finish = async () => {
    theirs.go();
    ours.go();
    await Promise.all([holder.ended, waiter.ended]);
  };
  return { theirs, ours, holder, waiter, evidence: waiter.evidence, finish };
}
