// Keeps the code that Node compiles for the project's files, which V8's offsets refer to.
"use strict";

const Module = require("node:module");
const { fileURLToPath } = require("node:url");
const vm = require("node:vm");
const { before, guarded } = require("./patch.cjs");
const run = require("./run.cjs");
const { mayBeMeasured, textOf, withoutBom } = require("./script.cjs");

const latest = new Map();

/** The path in a script's name, which is a URL or a path, perhaps with a query. */
function fileOf(name) {
  return name.startsWith("file:") ? (guarded(fileURLToPath)(name) ?? "") : name.split("?")[0];
}

const keep = guarded((code, options) => {
  const file = fileOf(options?.filename ?? options ?? "");
  if (run.inProject(file) && mayBeMeasured(file)) latest.set(file, code);
});

function install() {
  before(Module.prototype, "_compile", (module, [code, file]) => keep(code, file));
  before(vm, "runInThisContext", (self, [code, options]) => keep(code, options));
  before(vm, "runInContext", (self, [code, , options]) => keep(code, options));
  before(vm, "compileFunction", (self, [code, , options]) => keep(code, options));
  vm.Script = new Proxy(vm.Script, {
    construct(Script, args, subclass) {
      keep(...args);
      return Reflect.construct(Script, args, subclass);
    },
  });
}

/** The code of the script with this outermost range. An ES module's is usually the file's text. */
function find(file, { startOffset, endOffset }) {
  const code = latest.get(file) ?? withoutBom(textOf(file));
  return startOffset === 0 && endOffset === code.length ? code : undefined;
}

module.exports = { fileOf, find, install };
