// Node's own test runner, in the process that runs a test file, with or without `--test`.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const { realpathSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");
const { after, around, before, guarded, onAssignment } = require("./patch.cjs");
const run = require("./run.cjs");

const WHOLE_FILE = "(file)";

function hook() {
  // `node --test` sets this for each file's process.
  const isChild = isMainThread && Boolean(process.env.NODE_TEST_CONTEXT);
  let recording = isChild ? new Recording() : undefined;
  recording?.watchProcess();
  // The class of tests is private. It extends `AsyncResource`, and its constructor sets this.
  onAssignment(AsyncResource.prototype, "runOnlySubtests", (test) => {
    delete AsyncResource.prototype.runOnlySubtests;
    if (!isChild && process.env[run.variable]) return; // Another runner's test uses it.
    recording ??= new Recording();
    const prototype = Object.getPrototypeOf(test);
    const isSubclass = test.constructor.name !== "Test";
    recording.watchTests(isSubclass ? Object.getPrototypeOf(prototype) : prototype);
  });
}

const isSuite = (test) => test.constructor.name === "Suite";
const testsIn = (test) => (isSuite(test) ? test.subtests.flatMap(testsIn) : [test]);

class Recording {
  #tests = require("./tests.cjs");
  #report = new this.#tests.Report({ sharesModules: true });
  #names = new Map();
  #leftOut = new Set();
  #file;
  #hasStarted = false;
  #hasFailed = false;

  /** A file that defines no tests is itself a test, which passes if its process does. */
  watchProcess() {
    const { describeFailure } = this.#tests;
    if (!this.#needsFile(run.main)) process.exit(0);
    this.#enter(run.main);
    let error;
    process.on("uncaughtExceptionMonitor", (thrown) => (error ??= thrown));
    const onExit = (code) => {
      if (this.#hasFailed) return;
      const name = `${run.relative(run.main)}::${WHOLE_FILE}`;
      const failure = describeFailure(error ?? `exit code ${code}`);
      const isScript = !process.moduleLoadList.includes("NativeModule test");
      if (isScript && !code) this.#report.set(name, "passed");
      else if (isScript && failure.cause) this.#report.set(name, "failed", 0, failure);
      else if (code && !this.#hasStarted)
        this.#report.loadError(run.main, error ?? failure.message);
    };
    process.on("exit", guarded(onExit));
  }

  watchTests(prototype) {
    after(prototype, "createSubtest", (parent, args, test) => this.#define(test));
    // Without isolation the root is older than this code, and the first test is already being made.
    before(prototype, "start", (test) => this.#names.has(test) || this.#define(test));
    before(prototype, "run", (test) => this.#start(test));
    before(prototype, "postRun", (test) => {
      // The root is about to take its own coverage, and then deletes the files.
      const isCovered = !test.parent && !process.env.NODE_TEST_CONTEXT && this.#file;
      if (isCovered && this.#tests.coverage?.nodeCollects) this.#tests.coverage.finish();
    });
    // Called when a test has its result, and before the next one starts.
    before(prototype, "addReadySubtest", (parent, [test]) => {
      if (isSuite(test)) this.#endSuite(test);
      else this.#end(test);
    });
    around(prototype, "runHook", (call, suite) => {
      const tests = (isSuite(suite) && guarded(testsIn)(suite)) || [];
      const isUnused = tests.length && tests.every((test) => this.#leftOut.has(test));
      return isUnused ? Promise.resolve() : call();
    });
  }

  #needsFile(file) {
    return this.#tests.wantsFile(file) && !run.isStopped();
  }

  #enter(file) {
    if (file !== this.#file) this.#tests.enter((this.#file = file));
  }

  #fileOf(test) {
    if (test.parent.parent) return this.#fileOf(test.parent);
    // With `--test-isolation=none`, one process loads all the files.
    return process.execArgv.includes("--test") ? test.loc.file : run.main;
  }

  #titlesOf(test) {
    if (!test.parent) return [];
    const name = this.#names.get(test);
    return name
      ? [name.slice(name.indexOf("::") + 2)]
      : [...this.#titlesOf(test.parent), test.name];
  }

  #define(test) {
    if (test.constructor.name !== "Test") return; // A suite, or a file that another process runs.
    const file = this.#fileOf(test);
    if (!this.#file) this.#enter(file);
    const name = this.#report.define(file, this.#titlesOf(test));
    this.#names.set(test, name);
    // Subtests exist only once their parent runs, and may depend on each other, so all of them run.
    const isSubtest = (each) =>
      each.parent && (this.#names.has(each.parent) || isSubtest(each.parent));
    const holdsSelected = run.only?.some((each) => each.startsWith(`${name} > `));
    if (!(isSubtest(test) || holdsSelected || this.#tests.wants(name))) this.#leaveOut(test);
  }

  #leaveOut(test) {
    if (!this.#leftOut.size) run.write({ kind: "unlisted" });
    this.#leftOut.add(test);
    Object.assign(test, {
      fn() {},
      skipped: true,
      expectedAssertions: undefined,
      expectFailure: false,
    });
  }

  #start(test) {
    // Save the start of a process that would exit at once.
    const isFile = test.constructor.name === "FileTest";
    if (isFile && !this.#needsFile(realpathSync(test.name))) test.fn = () => {};
    if (!this.#names.has(test)) return;
    this.#hasStarted = true;
    if (run.isStopped() && !this.#names.has(test.parent)) this.#leaveOut(test);
    if (test.skipped) return;
    this.#enter(this.#fileOf(test));
    this.#report.set(this.#names.get(test), "started");
  }

  #end(test) {
    const name = this.#names.get(test);
    if (!name) return;
    if (this.#leftOut.has(test)) this.#report.set(name, "listed");
    else if (!test.passed && !test.isTodo) this.#fail(test, test.error);
    else if (test.skipped || test.isTodo || test.filtered || test.expectFailure) {
      this.#report.set(name, "skipped");
    } else this.#report.set(name, "passed", test.duration());
  }

  /** The error of a suite's hook or body goes to its tests, or else to the file. */
  #endSuite(suite) {
    if (!suite.error || suite.error.failureType === "subtestsFailed" || suite.isTodo) return;
    if (suite.error.failureType === "testCodeFailure") {
      this.#report.loadError(this.#fileOf(suite), suite.error.cause);
    }
    for (const test of testsIn(suite)) {
      const wasCancelled = test.error?.failureType === "cancelledByParent";
      if (!test.skipped && (test.passed || wasCancelled)) this.#fail(test, suite.error);
    }
  }

  #fail(test, error) {
    for (let failed = test; error?.failureType === "subtestsFailed"; error = failed.error) {
      failed = failed.subtests.find((each) => !each.passed && !each.isTodo);
    }
    const isCut = ["testTimeoutFailure", "cancelledByParent"].includes(error?.failureType);
    const failure = this.#tests.describeFailure(
      error?.cause ?? error,
      isCut ? "unfinished" : undefined,
    );
    this.#report.set(this.#names.get(test), "failed", test.duration(), failure);
    this.#hasFailed = true;
    run.stop();
  }
}

module.exports = { hook };
