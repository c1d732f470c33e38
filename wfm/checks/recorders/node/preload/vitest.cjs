// Vitest. Its main process chooses the files, and its workers select and report the tests.
"use strict";

const { readFileSync } = require("node:fs");
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { after, afterAsync, before, onAssignment } = require("./patch.cjs");
const run = require("./run.cjs");
const {
  Report,
  describeFailure,
  enter,
  isAtLimit,
  leave,
  wants,
  wantsFile,
} = require("./tests.cjs");

function hookMain() {
  if (!run.isPartial) return;
  // Only a private chunk exports the class. This import ends with the CLI's import of that chunk.
  const api = new URL("dist/node.js", pathToFileURL(run.main));
  const chunk = /\.\/chunks\/cli-api\.[\w-]+\.js/.exec(readFileSync(api, "utf8"))?.[0];
  if (!chunk) return;
  import(new URL(chunk, api))
    .then((exports) => Object.values(exports).find((value) => value?.name === "Vitest"))
    .then((Vitest) => before(Vitest.prototype, "start", restrict))
    .catch(() => {}); // As before version 3: every file is loaded, and the workers select.
}

function restrict(vitest) {
  for (const { config } of [vitest, ...vitest.projects]) {
    config.coverage.enabled = false;
    config.passWithNoTests = true;
    if (run.only.length) config.shard = undefined;
  }
  const filter = (self, args, specifications) => {
    const kept = specifications.filter((each) => wantsFile(each.moduleId));
    specifications.splice(0, Infinity, ...kept);
  };
  afterAsync(vitest.specifications, "getRelevantTestSpecifications", filter);
}

function hookWorker() {
  // No module exports the worker's test runner. Vitest sets this on it, then wraps its hooks.
  const findRunner = (prototype) => {
    onAssignment(prototype, "onTaskUpdate", (runner) => {
      if (!runner.importFile) return;
      delete prototype.onTaskUpdate;
      findRunner(Object.getPrototypeOf(runner));
      watch(runner);
    });
  };
  findRunner(Object.prototype);
  // The vm pools make theirs in a new context for each file.
  after(vm, "createContext", (self, args, context) => {
    if ("onTaskUpdate" in {}) findRunner(vm.runInContext("Object.prototype", context));
  });
}

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);

function watch(runner) {
  const names = new Map();
  const leftOut = new Set();
  const running = new Set();
  let report;
  if (run.onFailure !== "as configured") runner.config.bail = 0;
  // From version 5, modules carry their source maps only for a debugger.
  const transport = runner.moduleRunner?.vitestOptions?.transport;
  if (transport && run.measured.size) {
    Object.defineProperty(transport, "inlineSourceMap", { value: true });
  }

  const leaveOut = (test) => {
    test.mode = "skip";
    leftOut.add(test);
  };
  const select = (task, file, titles) => {
    if (!task.tasks) {
      names.set(task, report.define(file, titles));
      if (!wants(names.get(task))) leaveOut(task);
      return;
    }
    for (const child of task.tasks) select(child, file, [...titles, child.name]);
    const tests = testsIn(task);
    if (tests.length && tests.every((test) => leftOut.has(test))) task.mode = "skip"; // No hooks.
  };
  const finish = (test, error = test.result?.state === "fail" && test.result.errors?.[0]) => {
    const [name, { state, duration }] = [names.get(test), test.result ?? {}];
    running.delete(test);
    if (leftOut.has(test)) return report.set(name, "listed");
    if (!error)
      return report.set(name, state === "pass" && !test.fails ? "passed" : "skipped", duration);
    const isTimeout = error.name === "Error" && isAtLimit(duration, test.timeout);
    const cause = isTimeout ? "unfinished" : undefined;
    report.set(name, "failed", duration, describeFailure(error, cause));
    return run.stop();
  };

  before(runner, "onBeforeCollect", (self, [files]) => enter(files[0]));
  before(runner, "onCollected", (self, [files]) => {
    report = new Report({ sharesModules: runner.config.isolate === false });
    for (const file of files) {
      if (file.result?.state === "fail") report.loadError(file.filepath, file.result.errors?.[0]);
      else select(file, file.filepath, []);
    }
    // Keep those that are meant to run: a failed hook marks them as skipped too.
    for (const test of [...names.keys()].filter((each) => each.mode !== "run")) {
      finish(test);
      names.delete(test);
    }
  });
  before(runner, "onBeforeRunTask", (self, [test]) => {
    // No hook is called for a test that skips itself.
    for (const other of running) if (other.result?.state === "skip") finish(other);
    if (!names.has(test) || !run.isStopped()) return;
    leaveOut(test);
    finish(test);
  });
  before(runner, "onBeforeTryTask", (self, [test]) => {
    running.add(test);
    report.set(names.get(test), "started");
  });
  before(runner, "onAfterRunTask", (self, [test]) => finish(test));
  before(runner, "onAfterRunSuite", (self, [suite]) => {
    const error = suite.result?.errors?.[0];
    for (const test of testsIn(suite).filter((each) => names.has(each))) {
      if (test.result?.state === "fail" && !test.result.startTime)
        finish(test); // `.only` in CI.
      else if (error && test.result?.state !== "fail") finish(test, error);
      else if (running.has(test)) finish(test);
    }
  });
  before(runner, "onAfterRunFiles", () => {
    names.clear();
    leave();
  });
}

module.exports = { hookMain, hookWorker };
