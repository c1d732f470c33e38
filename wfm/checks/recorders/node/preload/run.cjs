// The request, and this thread's log: one JSON record on each line, which `log.py` reads.
"use strict";

// Taken now, since tests mock these.
const { existsSync, openSync, writeFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { threadId } = require("node:worker_threads");
const { guarded } = require("./patch.cjs");
const request = require("./request.json");

const { root, folder, only, measure, onFailure, skipped, variable, pytestTest } = request;
const { stringify } = JSON;
const logPath = `${folder}/${process.hrtime.bigint()}-${process.pid}-${threadId}.jsonl`;
let descriptor;
let unwritten = "";

const write = guarded((record) => {
  unwritten += `${stringify(record)}\n`; // Kept for the next time if the file system is mocked.
  descriptor ??= openSync(logPath, "a");
  writeSync(descriptor, unwritten);
  unwritten = "";
});

module.exports = {
  write,
  onFailure,
  only,
  /** The linters that are to pass without looking. */
  skipped,
  isPartial: only !== null,
  measured: new Set(measure.map((file) => `${root}/${file}`)),
  main: guarded(() => require.resolve(process.argv[1]))() ?? "",
  /** The variable that tells a subprocess which test file started it. */
  variable,
  isInsideTest:
    Boolean(process.env[variable]) ||
    (process.env.PYTEST_CURRENT_TEST ?? pytestTest) !== pytestTest,
  relative: (file) => path.relative(root, file),
  inProject: (file) => file.startsWith(`${root}/`) && !file.includes("/node_modules/", root.length),
  /** After a failure: if asked to, tell all of the command's processes to start no more tests. */
  stop: guarded(() => onFailure === "stop" && writeFileSync(`${folder}/stopped`, "")),
  isStopped: () => onFailure === "stop" && existsSync(`${folder}/stopped`),
};
