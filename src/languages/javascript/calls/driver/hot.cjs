// Sees which of the project's functions and patterns a call runs, and on which lines its time goes.
"use strict";
const { readFileSync } = require("fs");
const { Session } = require("inspector");
const { findSourceMap } = require("module");
const { join, relative } = require("path");
const { fileURLToPath } = require("url");
const { promisify } = require("util");
const { setFlagsFromString } = require("v8");
const { REPO } = require("./program.cjs");

/** @typedef {{path: string, line: number, function: string}} Place */
/** @typedef {{source: string, flags: string, method: string, path: string, line: number}} Pattern */
/** @typedef {{frames: Place[], seconds: number}} Stack */

const MAX_DEPTH = 12;
const MICROSECONDS = 500;
const STRING_METHODS = ["match", "matchAll", "replace", "replaceAll", "search", "split"];
const clock = process.hrtime.bigint;

const session = new Session();
session.connect();
/** @type {(method: string, parameters?: object) => Promise<any>} */
const post = promisify(session.post).bind(session);

/** @type {Set<string>} */
let product = new Set();
/** @type {Map<string, {pattern?: Pattern, seconds: number}>} A pattern that other code ran has none. */
const used = new Map();
let isWatching = false;

/** @param {string[]} files */
function setProduct(files) {
  product = new Set(files);
}

/** @param {string | undefined} url @returns {string | undefined} */
function ownPath(url) {
  const file = url?.startsWith("file:") ? fileURLToPath(url) : url;
  return file?.startsWith("/") && product.has(relative(REPO, file)) ? relative(REPO, file) : undefined;
}

/** @param {string} url @param {number} line Of the code that ran, from 1. */
function sourceLine(url, line) {
  return (findSourceMap(url)?.findEntry(line - 1, 10_000)["originalLine"] ?? line - 1) + 1;
}

/** @param {RegExp} pattern @param {string} method @param {Function} callee */
function usageOf({ source, flags }, method, callee) {
  const key = `${method}/${source}/${flags}`;
  if (!used.has(key)) {
    const [format, holder] = [Error.prepareStackTrace, { stack: [] }];
    Error.prepareStackTrace = (_, sites) => sites;
    Error.captureStackTrace(holder, callee);
    const site = holder.stack.find((it) => it.getFileName());
    Error.prepareStackTrace = format;
    used.set(key, { seconds: 0 });
    const path = ownPath(site?.getFileName());
    const line = path && sourceLine(site.getFileName(), site.getLineNumber());
    used.get(key).pattern = path && { source, flags, method, path, line };
  }
  return used.get(key);
}

/** Every method of a string ends in `exec`, once that is replaced. */
function watchPatterns() {
  /** @type {{source: string, usage: ReturnType<usageOf>} | undefined} */
  let current;
  const { exec } = RegExp.prototype;
  RegExp.prototype.exec = function watched(text) {
    const usage = current?.source === this.source ? current.usage : usageOf(this, "exec", watched);
    const started = clock();
    try {
      return exec.call(this, text);
    } finally {
      usage.seconds += Number(clock() - started) / 1e9;
    }
  };
  const holders = [...STRING_METHODS.map((method) => [String.prototype, method]), [RegExp.prototype, "test"]];
  for (const [holder, method] of /** @type {[any, string][]} */ (holders)) {
    const real = holder[method];
    holder[method] = function watched(/** @type {any[]} */ ...args) {
      const [pattern, outer] = [method === "test" ? this : args[0], current];
      if (pattern instanceof RegExp) current = { source: pattern.source, usage: usageOf(pattern, method, watched) };
      try {
        return real.apply(this, args);
      } finally {
        current = outer;
      }
    };
  }
}

function takePatterns() {
  const patterns = [...used.values()].filter(({ pattern }) => pattern);
  used.clear();
  return patterns;
}

async function startWatching() {
  if (isWatching) return;
  isWatching = true;
  await post("Profiler.enable");
  await post("Profiler.startPreciseCoverage", { callCount: true });
  watchPatterns();
}

/** What ran since the last time. */
async function takeWatched() {
  /** @type {import("inspector").Profiler.TakePreciseCoverageReturnType} */
  const { result } = await post("Profiler.takePreciseCoverage");
  const reached = result.flatMap(({ url, functions }) => {
    const path = ownPath(url);
    const ran = functions.filter(({ ranges: [whole] }) => path && whole.count && whole.startOffset);
    return ran.map(({ functionName }) => [path, plainName(functionName)]);
  });
  return { reached, patterns: takePatterns() };
}

/** @param {string} name */
function plainName(name) {
  return name.split(/[. ]/).at(-1);
}

/** A profile has the line only of what was running. That of a caller is the first to name what it called.
 * @param {Place} caller At its first line. @param {string} called @returns {Place} */
function callingLine(caller, called) {
  const lines = readFileSync(join(REPO, caller.path), "utf8").split("\n");
  const at = called ? lines.slice(caller.line, caller.line + 300).findIndex((it) => it.includes(`${called}(`)) : -1;
  return { ...caller, line: caller.line + at + 1 };
}

/** @param {() => Promise<unknown>} work @returns {Promise<(Stack & {pattern?: string})[]>} The hottest first. */
async function profile(work) {
  await post("Profiler.enable");
  await post("Profiler.setSamplingInterval", { interval: MICROSECONDS });
  await post("Profiler.start");
  await work();
  /** @type {import("inspector").Profiler.Profile} */
  const { nodes } = (await post("Profiler.stop")).profile;
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((id) => [id, node])));
  const seconds = (/** @type {number} */ ticks) => (ticks * MICROSECONDS) / 1e6;
  const stacks = nodes.flatMap((node) => {
    /** @type {Place[]} */
    const frames = [];
    let called = "";
    for (let at = node; node.hitCount && at && frames.length < MAX_DEPTH; at = parents.get(at.id)) {
      const { url, lineNumber, functionName } = at.callFrame;
      const [path, name] = [ownPath(url), plainName(functionName)];
      if (path) frames.push(callingLine({ path, line: sourceLine(url, lineNumber + 1), function: name }, called));
      called = name;
    }
    const { url, functionName } = node.callFrame;
    if (!frames.length) return [];
    if (!ownPath(url) || !node.positionTicks)
      return [{ frames, seconds: seconds(node.hitCount), pattern: functionName.split("RegExp: ")[1] }];
    return node.positionTicks.map(({ line, ticks }) => ({
      frames: [{ ...frames[0], line: sourceLine(url, line) }, ...frames.slice(1)],
      seconds: seconds(ticks),
    }));
  });
  return stacks.sort((a, b) => b.seconds - a.seconds).slice(0, 100);
}

/** Enough to tell two causes apart.
 * @param {() => Promise<unknown>} work */
async function placeOf(work) {
  const [hottest] = await profile(work);
  return hottest && { ...hottest.frames[0], pattern: hottest.pattern };
}

/** @param {(more: number) => Promise<number>} run Takes what to add to the size, and gives seconds. */
async function trace(run) {
  setFlagsFromString("--no-turbo-inlining");
  const stacks = await profile(() => run(0));
  watchPatterns();
  const started = clock();
  await run(1);
  const seconds = Number(clock() - started) / 1e9;
  const patterns = takePatterns().sort((a, b) => b.seconds - a.seconds);
  for (const { frames, pattern: start } of stacks.filter((stack) => stack.pattern)) {
    const found = patterns.find(({ pattern }) => pattern.source.startsWith(start))?.pattern;
    if (found?.path === frames[0].path) frames[0] = { ...frames[0], line: found.line };
  }
  return { stacks, patterns, seconds };
}

module.exports = { placeOf, setProduct, startWatching, takeWatched, trace };
