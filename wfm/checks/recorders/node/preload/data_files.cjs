// Notes the measured files that the project's code opens, or loads as JSON.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { opened } = require("./coverage.cjs");
const { before } = require("./patch.cjs");
const run = require("./run.cjs");
const { isCode } = require("./script.cjs");

const READERS = ["readFile", "readFileSync", "open", "openSync", "createReadStream"];
const COPIERS = ["copyFile", "copyFileSync"];
const LOADER = /^node:internal\/modules\/|\/node_modules\/jest-runtime\//;

/** The files on the call stack, innermost first. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (error, frames) => frames, stackTraceLimit: 30 });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames
    .map((frame) => frame.getFileName() ?? "")
    .map((file) => (file.startsWith("file:") ? fileURLToPath(file) : file))
    .filter((file) => !file.startsWith(__dirname));
}

/** False where a tool reads for itself, as a compiler does while a module is being loaded. */
function isReadForProject(file) {
  const stack = callers();
  const at = stack.findIndex((caller) => run.inProject(caller) || LOADER.test(caller));
  if (at < 0) return false;
  if (run.inProject(stack[at])) return true;
  return !isCode(file) && stack.slice(0, at).every((caller) => caller.startsWith("node:"));
}

function noteRead(self, [target, flags]) {
  if (typeof target === "number" || /^[wa]x?\+?$/.test(flags)) return;
  const file = target.href ? fileURLToPath(target.href) : path.resolve(String(target));
  if (run.measured.has(file) && !opened.has(file) && isReadForProject(file)) opened.add(file);
}

function install() {
  for (const name of [...READERS, ...COPIERS]) {
    for (const owner of [fs, fs.promises]) if (owner[name]) before(owner, name, noteRead);
  }
}

module.exports = { install };
