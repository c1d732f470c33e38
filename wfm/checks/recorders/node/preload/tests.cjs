// What all runners share: naming, selecting and reporting tests.
"use strict";

const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect, stripVTControlCharacters } = require("node:util");
const run = require("./run.cjs");

const selected = new Set(run.only);
const selectedFiles = new Set(run.only?.map((name) => name.split("::")[0]));
const coverage = run.measured.size ? require("./coverage.cjs") : undefined;
// V8 has no type or code for these errors.
const NOT_DEFINED = /is not a (function|constructor)/;

/** Whether to load a test file, given its absolute path. */
const wantsFile = (file) => !run.only?.length || selectedFiles.has(run.relative(file));
const wants = (name) => (!run.isPartial || selected.has(name)) && !run.isStopped();

/** Code that runs from now on, here and in subprocesses, belongs to the tests of `file`. */
function enter(file) {
  process.env[run.variable] = run.relative(file);
  coverage?.enter(run.relative(file));
}

function leave() {
  delete process.env[run.variable];
  coverage?.leave();
}

/** One pass of a runner over some files. In it, a test's last status replaces earlier ones. */
class Report {
  #names = new Set();

  /** `sharesModules`: whether the files use one copy of each module that they import. */
  constructor({ sharesModules = false } = {}) {
    run.write({ kind: "report", sharesModules });
  }

  /** Call this once for each test, in the order of their definitions. */
  define(file, titles) {
    const plain = `${run.relative(file)}::${titles.join(" > ")}`;
    let name = plain;
    for (let n = 2; this.#names.has(name); n++) name = `${plain} #${n}`;
    this.#names.add(name);
    return name;
  }

  set(name, status, milliseconds = 0, failure = undefined) {
    run.write({ kind: "test", name, status, seconds: (milliseconds || 0) / 1000, failure });
  }

  loadError(file, error) {
    this.set(run.relative(file), "failed", 0, describeFailure(error, "load error"));
  }
}

/** The facts from which `log.py` tells the cause, unless the runner has given `cause`. */
function describeFailure(error, cause = undefined) {
  const stack = typeof error?.stack === "string" ? error.stack : "";
  const summary = error?.message ?? (typeof error === "string" ? error : inspect(error));
  const message = stack.includes(summary) ? stack : `${summary}\n${stack}`;
  const types = [error?.name, error?.constructor?.name];
  if (error?.matcherResult || types.some((type) => /Assert(ion)?Error$/.test(type))) {
    cause ??= "assertion";
  }
  return {
    cause,
    message: stripVTControlCharacters(message).trim(),
    thrownIn: innermostProjectFile(stack.replace(summary, "")),
    isMissingName:
      error?.name === "ReferenceError" ||
      (error?.name === "TypeError" && NOT_DEFINED.test(summary)),
  };
}

/** Whether a test ran until its timeout. A timer may fire a little early by the runner's clock. */
const isAtLimit = (duration, timeout) => timeout > 0 && duration >= timeout * 0.9;

function innermostProjectFile(stack) {
  for (const [, place] of stack.matchAll(/^\s+at (?:async )?(?:[^(/]* \()?(.+?):\d+:\d+\)?$/gm)) {
    // Mocha makes paths relative.
    const file = place.startsWith("file:") ? fileURLToPath(place) : path.resolve(place);
    if (!/^node:|<anonymous>/.test(place) && run.inProject(file)) return run.relative(file);
  }
  return undefined;
}

module.exports = { Report, coverage, describeFailure, enter, isAtLimit, leave, wants, wantsFile };
