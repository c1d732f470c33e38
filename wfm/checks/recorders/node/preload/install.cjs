// Decides what to record in this process, and hooks the runners that it may load.
"use strict";

const Module = require("node:module");
const { after } = require("./patch.cjs");
const run = require("./run.cjs");

// These only read the project's files. A test that starts one may have it run a plugin.
const TOOLS = `npm npm-cli npx npx-cli yarn pnpm pnpx corepack turbo nx lerna tsc vue-tsc eslint
  prettier biome oxlint stylelint standard xo babel rollup webpack tsup tsdown`.split(/\s+/);

const withoutThresholds = (names) => (exports) => {
  const owner = exports.prototype ?? exports;
  if (run.isPartial) for (const name of names) owner[name] = async () => {};
};
const jest = () => require("./jest.cjs");
// Each is given the exports of a CommonJS module, and may return others.
const MODULE_HOOKS = [
  [/\/jest-config\/build\/index\.js$/, (exports) => jest().hookConfig(exports)],
  [/\/@jest\/core\/build\/index\.js$/, (exports) => jest().hookSearch(exports)],
  [/\/@jest\/test-result\/build\/index\.js$/, (exports) => jest().hookLoadErrors(exports)],
  [/\/jest-runner\/build\/index\.js$/, (exports) => jest().hookRunner(exports)],
  [/\/jest-circus\/(build\/)?runner\.js$/, (exports) => jest().hookCircus(exports)],
  [/\/mocha\/lib\/mocha\.c?js$/, (exports) => require("./mocha.cjs").hook(exports)],
  [/\/c8\/lib\/commands\/check-coverage\.js$/, withoutThresholds(["handler", "checkCoverages"])],
  [/\/nyc\/index\.js$/, withoutThresholds(["checkCoverage"])],
];

function hookRunners() {
  after(Module.prototype, "load", (module) => {
    const hook = MODULE_HOOKS.find(([pattern]) => pattern.test(module.filename))?.[1];
    const replaced = hook?.(module.exports);
    if (replaced) module.exports = replaced;
  });
  require("./node_test.cjs").hook();
  if (process.env.VITEST) require("./vitest.cjs").hookWorker();
  else if (run.main.endsWith("/vitest/vitest.mjs")) require("./vitest.cjs").hookMain();
}

const program = /([^/.]*)[^/]*$/.exec(process.argv[1] ?? "")[1].replace(/-[\d]+$/, "");
const isTool =
  TOOLS.includes(program) && (!run.inProject(run.main) || run.main.includes("/.yarn/"));
if (isTool && !run.isInsideTest && run.skipped.includes(program)) process.exit(0);
if (run.isInsideTest || !isTool) {
  if (!run.isInsideTest) hookRunners();
  if (run.measured.size) {
    require("./coverage.cjs").install();
    require("./data_files.cjs").install();
  }
}
