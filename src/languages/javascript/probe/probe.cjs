// Loaded at the start of every Node process of a watched command.
"use strict";
const { appendFileSync, existsSync, realpathSync } = require("fs");
const Module = /** @type {typeof import("module") & { _load: Function }} */ (require("module"));
const { join } = require("path");
const { isMainThread } = require("worker_threads");
const { OUT, REPO, addTest, isLeftOut, lines, ownPath, selection } = require("./report.cjs");

/** @returns {string} */
function mainFile() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

/** Adds a runner's options, in place of any that would clash with them.
 * @param {RegExp} clashing @param {string[]} options */
function setOptions(clashing, options) {
  const given = process.argv.splice(2);
  const rest = given.includes("--") ? given.splice(given.indexOf("--")) : [];
  const takesValue = /^(--outputFile|--outputJson|--reporter|-R|--pool)$/;
  const kept = given.filter((word, at) => {
    const isValue = at > 0 && clashing.test(given[at - 1]) && takesValue.test(given[at - 1]);
    return !clashing.test(word) && !isValue;
  });
  process.argv.push(...kept, ...options, ...rest);
  // A runner that a test starts reports nothing.
  process.env.ALMA_TEST = "1";
}

/** The option that skips the tests whose lines must not count.
 * @param {string} option @returns {string[]} */
function leaveOut(option) {
  const names = (lines?.without ?? []).map((id) => id.slice(id.indexOf("::") + 2));
  const patterns = names.map((name) => name.replace(/[^\w >…]/g, ".").replace(/….*/, ".*").replace(/ > /g, " (?:> )?"));
  return names.length ? [`${option}=^(?! ?(?:${patterns.join("|")})$)`] : [];
}

/** The files of tests to run or to skip, if any are to be skipped.
 * @param {"skipped_files" | "wanted_files"} which @returns {string[]} */
function selected(which) {
  return selection?.skipped_files.length ? selection[which].map((path) => join(REPO, path)) : [];
}

/** tape is a library, so it is met as it loads. */
function watchTape() {
  const load = Module._load;
  Module._load = function (request, parent, ...rest) {
    const loaded = load.call(this, request, parent, ...rest);
    if (request !== "./lib/test" || !/\/tape\/index\.js$/.test(parent?.filename)) return loaded;
    const run = loaded.prototype.run;
    loaded.prototype.run = function (...given) {
      if (isLeftOut(this.name)) this._skip = true;
      this.on("result", (result) => {
        if (result.ok === false && !result.todo) addTest(undefined, [this.name], "failed", result.name);
      });
      this.on("end", () => addTest(undefined, [this.name], this._skip ? "skipped" : "passed"));
      return run.apply(this, given);
    };
    return loaded;
  };
}

/** @param {string} main */
function watchRunner(main) {
  const json = join(OUT, "tests", `${process.pid}.jest.json`);
  const tap = join(OUT, "tests", `${process.pid}.tap`);
  if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/react-scripts\/scripts\/test\.js$/.test(main)) {
    const covering = lines ? ["--coverage=false", ...leaveOut("--testNamePattern")] : [];
    const patterns = selected("wanted_files").map((file) => file.replace(/[^\w/]/g, "."));
    const clashing = lines ? /^--(json|outputFile|bail|coverage$)/ : /^--(json|outputFile|bail)/;
    setOptions(clashing, ["--json", `--outputFile=${json}`, "--ci", "--bail=0", ...covering, ...patterns]);
  } else if (/\/vitest\/vitest\.mjs$/.test(main)) {
    const covering = lines ? ["--coverage.enabled=false", "--pool=forks", ...leaveOut("--testNamePattern")] : [];
    const clashing = lines ? /^--(outputFile|reporter|coverage|pool$|pool=)/ : /^--(outputFile|reporter)/;
    const reporters = ["--reporter=default", "--reporter=json", `--outputFile.json=${json}`];
    setOptions(clashing, [...reporters, ...covering, ...selected("wanted_files")]);
  } else if (/\/mocha\/bin\/_?mocha(\.c?js)?$/.test(main)) {
    const options = ["--reporter", join(__dirname, "mocha.cjs"), ...leaveOut("--grep")];
    setOptions(/^(--reporter$|--reporter=|-R$|--bail$|-b$)/, options);
  } else if (/\/tap\/(bin\/run\.js|dist\/esm\/run\.mjs)$/.test(main)) {
    const covering = lines ? ["--no-coverage"] : [];
    setOptions(/^(--output-file=|--bail$|-b$)/, [`--output-file=${tap}`, ...covering]);
  } else if (/\/ava\/(entrypoints\/cli\.m?js|cli\.js)$/.test(main)) {
    // With several files, a title follows the parts of its file's path.
    const unwanted = (lines?.without ?? []).map((id) => `--match=!${id.split(" › ").at(-1)}`);
    // With --tap, what the tests print goes to stderr.
    setOptions(/^--(tap|fail-fast|verbose)$/, ["--tap", ...unwanted]);
    const write = process.stdout.write.bind(process.stdout);
    process.stdout.write = (chunk, ...rest) => (appendFileSync(tap, chunk), write(chunk, ...rest));
  } else if (/\/nyc\/bin\/nyc\.js$/.test(main)) {
    // Its counters would move every line.
    if (lines) process.argv.splice(2, 0, "--instrument=false");
  } else if (selected("skipped_files").includes(main) && process.env.NODE_TEST_CONTEXT) {
    process.exit(0);
  } else {
    watchTape();
    require("./script.cjs").watchScript(main);
  }
}

/** node:test has no dependable way to skip by name, so what such a test ran is dropped afterwards.
 * @param {string} main @param {{take: (keep: boolean) => void}} coverage */
function dropLinesOfNodeTests(main, coverage) {
  const file = `${ownPath(main)}::`;
  if (!lines.without.some((id) => id.startsWith(file))) return;
  const { afterEach, beforeEach } = require("node:test");
  const dropped = ({ name }) => isLeftOut(name, file);
  beforeEach((test) => dropped(test) && coverage.take(true));
  afterEach((test) => dropped(test) && coverage.take(false));
}

const main = mainFile();
if (!/\/(npm|pnpm|\.?yarn|corepack|cli-dist)\/(bin|dist|releases)\//.test(main)) {
  const watch = process.env.ALMA_WATCH;
  const calls = join(process.env.ALMA_PROBE, "calls.json");
  if (existsSync(calls)) require(join(__dirname, "calls/record.cjs")).record(calls, main);
  if (watch === "tests") require("./services.cjs").watchServices(main);
  if (watch === "tests" && isMainThread && !process.env.ALMA_TEST) watchRunner(main);
  if (watch === "harness" && isMainThread && /\/vitest\/vitest\.mjs$/.test(main)) {
    setOptions(/^--outputJson/, [`--outputJson=${join(OUT, "harness", `${process.pid}.vitest.json`)}`]);
  } else if (watch !== "tests" && !process.env.VITEST) {
    require("./harness.cjs").watchHarnesses();
  }
  const inspect = (lines || watch === "profile") && require("./inspect.cjs");
  if (inspect && inspect.connect()) {
    const coverage = lines ? inspect.cover(lines.files) : inspect.profile();
    if (coverage && isMainThread) dropLinesOfNodeTests(main, coverage);
  }
}
