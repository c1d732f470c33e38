// Takes V8's block coverage of this thread, and logs it for the test files that were running.
//
// V8 has one set of counters, and reading resets them. So while the project's own tool is
// collecting, this module never reads them, and uses what that tool reads.
"use strict";

const { readFileSync, readdirSync } = require("node:fs");
const { Session } = require("node:inspector");
const { isMainThread, threadId } = require("node:worker_threads");
const compiledCode = require("./compiled_code.cjs");
const { after, before, guarded } = require("./patch.cjs");
const run = require("./run.cjs");
const { Script, mayBeMeasured } = require("./script.cjs");

// V8 keeps all code alive while it counts, and with it every sandbox that Jest has made.
const HEAP_GROWTH_BEFORE_RESTART = 200e6;

const { post } = Session.prototype;
const { memoryUsage } = process;
// Node itself writes the counters to files, as for c8 and `--experimental-test-coverage`.
const nodeFolder = process.env.NODE_V8_COVERAGE;
const nodeCollects =
  Boolean(nodeFolder) || process.execArgv.includes("--experimental-test-coverage");
const session = new Session();
const scripts = new Map();
const opened = new Set();
const unloadedJson = new Set([...run.measured].filter((file) => file.endsWith(".json")));
const nodeFilesRead = new Set();
let otherSession;
let heapAtStart;
let current = process.env[run.variable] ?? "";
/** The test files that ran since the counters were reset. "" stands for code outside them. */
let testFiles = new Set([current]);

/** A session on its own thread answers at once. */
function ask(method, params) {
  let answer;
  post.call(session, method, params, (error, result) => (answer = result));
  return answer;
}

function start() {
  if (nodeCollects || otherSession || heapAtStart) return;
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  heapAtStart = memoryUsage().heapUsed;
}

/** The debugger is slow to start. It then stays on, since turning it off removes V8's counters. */
function codeFromDebugger(scriptId) {
  ask("Debugger.enable");
  ask("Debugger.setSkipAllPauses", { skip: true });
  return ask("Debugger.getScriptSource", { scriptId })?.scriptSource;
}

function log(results) {
  const ran = results.flatMap(({ scriptId, url, functions }) => {
    const file = compiledCode.fileOf(url);
    return run.inProject(file) ? [{ scriptId, file, functions }] : [];
  });
  for (const { scriptId, file, functions } of ran) {
    if (scripts.has(scriptId) || !mayBeMeasured(file)) continue;
    const code = compiledCode.find(file, functions[0].ranges[0]) ?? codeFromDebugger(scriptId);
    scripts.set(scriptId, new Script(file, code));
  }
  // An ES module's import of JSON shows only in CommonJS's cache.
  for (const file of unloadedJson) {
    if (file in require.cache && unloadedJson.delete(file)) opened.add(file);
  }
  const files = ran.flatMap(({ scriptId, functions }) => {
    return scripts.get(scriptId)?.executed(functions) ?? [];
  });
  run.write({
    kind: "coverage",
    testFiles: [...testFiles],
    executed: files.map(([file, spans]) => [run.relative(file), spans]),
    opened: [...opened].map(run.relative),
    unmapped: ran.filter(({ file }) => !mayBeMeasured(file)).map(({ file }) => run.relative(file)),
    ranProjectCode: ran.some(({ file }) => !/\.conf(ig)?\.\w+$/.test(file)),
  });
  opened.clear();
}

const flush = guarded(() => {
  if (nodeCollects || otherSession) return;
  if (heapAtStart) log(ask("Profiler.takePreciseCoverage").result);
  testFiles = new Set([current]);
});

function readNodeFiles() {
  require("node:v8").takeCoverage();
  const folder = nodeFolder ?? process.env.NODE_V8_COVERAGE;
  for (const name of readdirSync(folder)) {
    const isOwn = name.startsWith(`coverage-${process.pid}-`) && name.endsWith(`-${threadId}.json`);
    if (!isOwn || nodeFilesRead.has(name)) continue;
    nodeFilesRead.add(name);
    log(JSON.parse(readFileSync(`${folder}/${name}`, "utf8")).result);
  }
  // The files are named after the millisecond, and Node's last must not replace this one.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
}

const finish = guarded(() => {
  if (nodeCollects) readNodeFiles();
  else flush();
  run.write({ kind: "pending", isPending: false });
});

function listenToOtherSessions() {
  const release = (other) => {
    if (other !== otherSession) return;
    otherSession = heapAtStart = undefined;
    scripts.clear();
  };
  after(Session.prototype, "disconnect", release);
  before(Session.prototype, "post", (other, args) => {
    const [method, callback] = [args[0], args.at(-1)];
    if (method === "Profiler.startPreciseCoverage") {
      flush();
      otherSession = other;
    } else if (method === "Profiler.stopPreciseCoverage") {
      release(other);
    } else if (method === "Profiler.takePreciseCoverage" && typeof callback === "function") {
      args[args.length - 1] = (error, answer) => {
        guarded(() => log(answer.result))();
        testFiles = new Set([current]);
        callback(error, answer);
      };
    }
  });
}

function install() {
  session.connect();
  start();
  listenToOtherSessions();
  compiledCode.install();
  // After the project's exit listeners, one of which may call `process.exit`.
  let hasExited = false;
  const exit = () => {
    if (!hasExited) finish();
    hasExited = true;
  };
  after(process, "emit", (self, [event]) => event === "exit" && exit());
  before(process, "reallyExit", exit);
  if (isMainThread && (run.isInsideTest || run.inProject(run.main))) {
    run.write({ kind: "pending", isPending: true });
  }
}

const enter = guarded((file) => {
  const previous = current;
  current = file;
  if (previous) flush();
  else testFiles.delete(""); // Set-up files ran just before, for this file.
  testFiles.add(file);
  start();
  run.write({ kind: "pending", isPending: true });
});

const leave = guarded(() => {
  current = "";
  flush();
  if (!nodeCollects) run.write({ kind: "pending", isPending: false });
});

/** Call this only between test files that share no modules: it ends the counting in loaded code. */
async function releaseMemory() {
  if (otherSession || !(memoryUsage().heapUsed > heapAtStart + HEAP_GROWTH_BEFORE_RESTART)) return;
  ask("Profiler.stopPreciseCoverage");
  heapAtStart = undefined;
  scripts.clear();
  await new Promise((resolve) => post.call(session, "HeapProfiler.collectGarbage", resolve));
  start();
}

module.exports = { enter, finish, flush, install, leave, nodeCollects, opened, releaseMemory };
