// Runs the source that `show.cjs` writes, as a function of `n`, for a limited time.
"use strict";
const { readFileSync, realpathSync } = require("fs");
const { join } = require("path");
const { Script, runInThisContext } = require("vm");
const { Worker } = require("worker_threads");
const { state } = require("./hooks.cjs");
const { load, modules } = require("./load.cjs");

/** @typedef {{call: (n: number) => any, isAsync: boolean}} Program */
/** @typedef {{seconds: number, result: any, error: any, printed: number, overran: boolean, hasFailed: boolean}} Ran */

const REPO = realpathSync(process.env.ALMA_REPO);
const IMPORT = /^(const .+ = )(require|await import)\(['"`]\.\/(.+)['"`]\)$/;
/** Only wall time can end a call, and the machine may be busy. */
const WALL_FACTOR = 3;
const WATCHDOG = `const { workerData: calls } = require("worker_threads");
  for (;;) {
    const seconds = Atomics.load(calls, 1);
    const waited = Atomics.wait(calls, 0, Atomics.load(calls, 0), seconds ? seconds * 1000 : Infinity);
    if (waited === "timed-out") process.kill(process.pid, "SIGKILL");
  }`;
const [wallTime, cpuUsage] = [process.hrtime.bigint, process.cpuUsage];
const start = new Script("__almaTimed()");

let printed = 0;
for (const stream of [process.stdout, process.stderr]) {
  stream.write = (/** @type {any} */ chunk) => ((printed += chunk.length), true);
}
// So that a compiled file's lines can be traced back.
process.setSourceMapsEnabled(true);

/** Without hooks, a module does not say for itself that it is CommonJS.
 * @param {string[]} files */
async function loadPlain(files) {
  await load(files.filter((file) => !modules.has(file)));
  for (const file of files.filter((file) => !state.modules.has(file))) {
    const module = require.cache[join(REPO, file)];
    const isCommonJs =
      module && /\.c?js$/.test(file) && !/^(import|export)\b/m.test(readFileSync(module.filename, "utf8"));
    const scope = { exports: {}, locals: {}, private: [], commonjs: isCommonJs ? () => module.exports : undefined };
    state.modules.set(file, { file, loading: false, scopes: [scope] });
  }
}

/** Imports now. The rest runs at each call, and its last line gives the result.
 * @param {string} source @returns {Promise<Program>} */
async function program(source) {
  const lines = source.split("\n");
  const imports = lines.map((line) => IMPORT.exec(line)).filter(Boolean);
  await loadPlain(imports.map((found) => found[3]));
  const loaded = imports.map(([, , way, file]) =>
    way === "require" ? require(join(REPO, file)) : modules.get(file).exports,
  );
  const rest = lines.filter((line) => !IMPORT.test(line));
  const isAsync = rest.some((line) => /^(const \w+ = )?\(?await /.test(line));
  const head = imports.map((found, index) => `${found[1]}arguments[${index}];`).join("");
  const body = [...rest.slice(0, -1), `return ${rest.at(-1)}`].join(";\n");
  const make = runInThisContext(`(function () { ${head} return ${isAsync ? "async " : ""}(n) => { ${body}\n}; })`);
  return { call: make(...loaded), isAsync };
}

/** @type {Int32Array | undefined} A count of changes, and the seconds after which the process is ended. */
let watched;

/** Nothing in this thread can end a call once it has awaited something.
 * @param {number} seconds */
function endAfter(seconds) {
  if (!watched) {
    watched = new Int32Array(new SharedArrayBuffer(8));
    new Worker(WATCHDOG, { eval: true, workerData: watched }).unref();
  }
  Atomics.store(watched, 1, Math.ceil(seconds));
  Atomics.add(watched, 0, 1);
  Atomics.notify(watched, 0);
}

/** CPU time counts other threads, and wall time other processes, so the lesser is nearer the truth.
 * @param {Program} run @param {number} n @param {number} limit @returns {Promise<Ran>} */
async function timed({ call, isAsync }, n, limit) {
  let [result, error, seconds, wall, cpu] = [undefined, undefined, 0, 0n, cpuUsage()];
  const stop = () => {
    const [passed, { user, system }] = [Number(wallTime() - wall) / 1e9, cpuUsage(cpu)];
    seconds = Math.min(passed, (user + system) / 1e6 || passed);
  };
  globalThis.__almaTimed = () => {
    [printed, cpu, wall] = [0, cpuUsage(), wallTime()];
    result = call(n);
    stop();
  };
  try {
    if (isAsync) endAfter(1 + WALL_FACTOR * limit);
    start.runInThisContext({ timeout: Math.ceil(WALL_FACTOR * limit * 1000) });
    if (isAsync) [result] = [await result, stop()];
  } catch (thrown) {
    stop();
    error = thrown;
  }
  if (isAsync) endAfter(0);
  const overran = error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
  const isExhausted = error instanceof RangeError && /call stack|Invalid (string|array) length/.test(error.message);
  return {
    seconds,
    result,
    error,
    printed,
    overran,
    hasFailed: overran || isExhausted || error instanceof ReferenceError,
  };
}

module.exports = { REPO, loadPlain, program, timed };
