// Mocha. In parallel mode each worker loads and runs one file at a time, through the same methods.
"use strict";

const { readFileSync } = require("node:fs");
const path = require("node:path");
const { around, before, guarded } = require("./patch.cjs");
const run = require("./run.cjs");
const {
  Report,
  coverage,
  describeFailure,
  enter,
  leave,
  wants,
  wantsFile,
} = require("./tests.cjs");

const DEFINES_TESTS = /^(describe|context|suite|it|test)\b/m;
const AFFECTS_OTHER_FILES =
  /^(before|after|setup|teardown|suiteSetup|suiteTeardown|global|process\.env)|^\S.*\b(use|should)\(/m;

/** The instance that is loading or running. Any other was made by a test. */
let active;

function hook(Mocha) {
  const recordings = new WeakMap();
  const recordingOf = (mocha) => {
    if (!recordings.has(mocha)) recordings.set(mocha, new Recording(mocha, Mocha));
    return recordings.get(mocha);
  };
  const hookMethod = (name, wrapper) => {
    around(Mocha.prototype, name, (call, mocha) => {
      const recording = (active ?? mocha) === mocha && guarded(recordingOf)(mocha);
      return recording ? wrapper(recording, call) : call();
    });
  };
  hookMethod("loadFilesAsync", (recording, call) => recording.load(call));
  hookMethod("loadFiles", (recording, call) => recording.loadSync(call));
  // Before Mocha 8.2, the runner has begun by the time that `run` returns it.
  let starting;
  hookMethod("run", (recording, call) => {
    starting = recording;
    try {
      return call();
    } finally {
      starting = undefined;
    }
  });
  before(Mocha.Runner.prototype, "run", (runner) => {
    const recording = starting;
    starting = undefined;
    recording?.watch(runner);
  });
}

/** The files to load. Mocha's files share globals and root hooks, so some are always needed. */
function neededFiles(files) {
  const isSetUp = (text) => !DEFINES_TESTS.test(text) || AFFECTS_OTHER_FILES.test(text);
  if (!files.some(wantsFile)) return [];
  return files.filter((file) => wantsFile(file) || isSetUp(readFileSync(file, "utf8")));
}

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.title] : [];
}

class Recording {
  #mocha;
  #Test;
  #report = new Report({ sharesModules: true });
  #names = new Map();
  #file;

  constructor(mocha, { Test }) {
    this.#mocha = mocha;
    this.#Test = Test;
    if (run.onFailure !== "as configured") mocha.bail((mocha.options.bail = false));
    if (run.isPartial) mocha.options.failZero = false;
  }

  async load(loadFiles) {
    this.#mocha.lazyLoadFiles?.(true);
    for (const file of this.#eachFile()) {
      await loadFiles().catch((error) => this.#loadFailed(file, error));
    }
  }

  loadSync(loadFiles) {
    for (const file of this.#eachFile()) {
      try {
        loadFiles();
      } catch (error) {
        this.#loadFailed(file, error);
      }
    }
  }

  /** Gives Mocha its files one by one, to know which of them fails to load. */
  *#eachFile() {
    const mocha = (active = this.#mocha);
    const { files } = mocha;
    process.env[run.variable] = "."; // A runner that starts now is not the suite.
    try {
      for (const file of guarded(neededFiles)(files) ?? files) {
        mocha.files = [file];
        yield file;
      }
    } finally {
      mocha.files = files;
      active = undefined;
      delete process.env[run.variable];
    }
  }

  #loadFailed(file, error) {
    guarded(() => this.#report.loadError(path.resolve(file), error))();
    if (run.onFailure !== "continue" && !run.isPartial) throw error;
    const { suite, options } = this.#mocha;
    suite.suites = suite.suites.filter((each) => each.file !== file);
    suite.tests = suite.tests.filter((each) => each.file !== file);
    this.#mocha.ui(options.ui); // The interface may still be inside one of that file's suites.
    const fail = () => Promise.reject(error);
    if (wantsFile(file)) suite.addTest(new this.#Test(`loading ${file}`, fail));
  }

  watch(runner) {
    if (runner.isParallelMode?.()) return;
    active = this.#mocha;
    const report = this.#report;
    const on = (event, listener) => runner.prependListener(event, guarded(listener));
    const onTest = (event, listener) => {
      on(event, (test) => this.#nameOf(test) && listener(this.#nameOf(test), test));
    };
    on("start", () => {
      coverage?.flush();
      process.env[run.variable] = ".";
      this.#select(runner.suite, runner);
    });
    on("suite", (suite) => this.#enter(suite.file));
    onTest("test", (name, test) => {
      this.#enter(test.file);
      report.set(name, "started");
    });
    onTest("pass", (name, test) => report.set(name, "passed", test.duration));
    onTest("pending", (name) => report.set(name, "skipped"));
    on("fail", (runnable, error) => {
      this.#fail(runnable, error);
      run.stop();
      if (run.isStopped()) runner.abort();
    });
    on("end", () => {
      active = this.#file = undefined;
      leave();
    });
  }

  #nameOf(test) {
    return this.#names.get(test.retriedTest?.() ?? test);
  }

  #enter(file) {
    if (file && file !== this.#file) enter(path.resolve((this.#file = file)));
  }

  #select(suite, runner) {
    suite.tests = suite.tests.filter((test) => {
      if (!test.file) return true;
      const name = this.#report.define(path.resolve(test.file), titlesOf(test));
      this.#names.set(test, name);
      if (wants(name)) return true;
      if (runner._grep.test(test.fullTitle()) !== !!runner._invert)
        this.#report.set(name, "listed");
      return false;
    });
    for (const child of suite.suites) this.#select(child, runner);
  }

  #fail(runnable, error) {
    const tests = new Set(runnable.type === "hook" ? this.#failedBy(runnable) : [runnable]);
    const cause = error?.code === "ERR_MOCHA_TIMEOUT" ? "unfinished" : undefined;
    for (const test of tests) {
      const name = this.#nameOf(test);
      if (name) this.#report.set(name, "failed", test.duration, describeFailure(error, cause));
    }
  }

  /** The tests that a failed hook keeps from running, and those that it was cleaning up after. */
  #failedBy(hook) {
    const tests = [];
    hook.parent.eachTest((test) => test.isPending() || tests.push(test));
    if (hook.parent._afterAll.includes(hook)) return tests.filter((test) => test.isPassed());
    return tests.filter((test) => !test.state || test === hook.ctx.currentTest);
  }
}

module.exports = { hook };
