// Jest with jest-circus, its default test framework.
"use strict";

const { afterAsync, around, before, guarded } = require("./patch.cjs");
const run = require("./run.cjs");
const {
  Report,
  coverage,
  describeFailure,
  enter,
  isAtLimit,
  leave,
  wants,
  wantsFile,
} = require("./tests.cjs");

const usesCircus = (config) => config.testRunner.includes("/jest-circus/");

function hookConfig(exports) {
  afterAsync(exports, "readConfigs", (self, args, read) => {
    if (!read.configs.every(usesCircus)) return;
    const config = { ...read.globalConfig };
    // Jest's own `bail` exits while other workers are in the middle of a test.
    if (run.onFailure !== "as configured") config.bail = 0;
    if (run.isPartial) Object.assign(config, { collectCoverage: false, passWithNoTests: true });
    if (run.only?.length) config.shard = undefined;
    read.globalConfig = Object.freeze(config);
  });
}

function hookSearch({ SearchSource }) {
  afterAsync(SearchSource.prototype, "getTestPaths", (self, args, found) => {
    found.tests = found.tests.filter((test) => {
      return !usesCircus(test.context.config) || wantsFile(test.path);
    });
  });
}

function hookLoadErrors(exports) {
  const copy = { __esModule: true, ...exports }; // The exports are read-only.
  before(copy, "buildFailureTestResult", (self, [file, error]) => {
    new Report().loadError(file, error);
  });
  return copy;
}

function hookRunner(exports) {
  // The configuration and the global set-up do not belong to the first test file.
  before(exports.default.prototype, "runTests", () => coverage?.flush());
}

function hookCircus(exports) {
  const copy = { __esModule: true, default: exports.default ?? exports };
  around(copy, "default", async (call, self, [, , environment, , file]) => {
    guarded(watch)(environment, file);
    try {
      return await call();
    } finally {
      leave();
      await coverage?.releaseMemory().catch(() => {});
    }
  });
  return copy;
}

function* testsIn(block, titles = []) {
  for (const child of block.children) {
    if (child.type === "test") yield [child, [...titles, child.name]];
    else yield* testsIn(child, [...titles, child.name]);
  }
}

/** An entry is an error, or a pair of what was thrown and an error with the test's place. */
const firstError = (test) => [test.errors[0]].flat().find(Boolean);

function watch(environment, file) {
  enter(file);
  environment.global.process.env[run.variable] = run.relative(file); // The sandbox has a copy.
  const report = new Report();
  const names = new Map();
  const leftOut = new Set();
  /** Each test's first error as it was thrown, since Jest rewrites some when the test is done. */
  const thrown = new Map();

  const leaveOut = (test) => {
    test.mode = "skip";
    leftOut.add(test);
  };
  const fail = (test, error, cause = undefined) => {
    report.set(names.get(test), "failed", test.duration, describeFailure(error, cause));
  };
  const handlers = {
    run_start(event, state) {
      for (const [test, titles] of testsIn(state.rootDescribeBlock)) {
        names.set(test, report.define(file, titles));
        if (!wants(names.get(test))) leaveOut(test);
      }
    },
    test_start({ test }) {
      if (run.isStopped() && test.invocations === 1) leaveOut(test);
    },
    test_fn_start: ({ test }) => report.set(names.get(test), "started"),
    hook_start: ({ hook }, { currentlyRunningTest: test }) => {
      if (test && hook.type === "beforeEach") report.set(names.get(test), "started");
    },
    test_skip: ({ test }) => report.set(names.get(test), leftOut.has(test) ? "listed" : "skipped"),
    test_todo: ({ test }) => report.set(names.get(test), "skipped"),
    test_done({ test }, state) {
      const error = thrown.get(test);
      const isLate = isAtLimit(test.duration, test.timeout ?? state.testTimeout);
      if (!test.errors.length) {
        report.set(names.get(test), test.failing ? "skipped" : "passed", test.duration);
      } else if (thrown.delete(test)) {
        // On a timeout, Jest throws a string.
        fail(test, error, typeof error === "string" && isLate ? "unfinished" : undefined);
      } else {
        fail(test, firstError(test), "assertion"); // A snapshot, or `expect.assertions`.
      }
      const retries = environment.global[Symbol.for("RETRY_TIMES")];
      if (test.errors.length && !retries && !state.describeRetryOptions?.size) run.stop();
    },
    hook_failure({ hook, describeBlock, error }) {
      if (hook.type !== "afterAll") return; // Jest gives the others' errors to the tests.
      for (const [test] of testsIn(describeBlock)) {
        if (test.status === "done" && !test.errors.length) fail(test, error);
      }
    },
  };
  before(environment, "handleTestEvent", (self, [event, state]) => {
    const test = event.test ?? state.currentlyRunningTest;
    if (test?.errors.length && event.name !== "test_done") thrown.set(test, firstError(test));
    handlers[event.name]?.(event, state);
  });
}

module.exports = { hookCircus, hookConfig, hookLoadErrors, hookRunner, hookSearch };
