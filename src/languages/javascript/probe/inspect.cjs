// Coverage and profiles from V8 itself, traced back through source maps to the checkout's files.
"use strict";
const { existsSync, readFileSync } = require("fs");
const { Session } = require("inspector");
const { SourceMap } = require("module");
const { dirname, resolve } = require("path");
const { add, ownPath } = require("./report.cjs");

const session = new Session();

/** The process that `node --test` starts the others from has no inspector.
 * @returns {boolean} */
function connect() {
  try {
    session.connect();
    return true;
  } catch {
    return false;
  }
}

/** A session on its own thread answers at once.
 * @param {string} method @param {object} [parameters] @returns {any} */
function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_error, result) => (answer = result));
  return answer;
}

/** @param {() => void} finish */
function atEnd(finish) {
  process.on("exit", finish);
  if (!process.send) return;
  // A test runner ends its workers with a signal.
  process.once("SIGTERM", () => {
    finish();
    if (!process.listenerCount("SIGTERM")) process.kill(process.pid, "SIGTERM");
  });
}

/** @param {string} source @param {string} file @returns {SourceMap | undefined} */
function sourceMap(source, file) {
  const address = [...source.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].pop()?.[1];
  if (!address) return undefined;
  try {
    const inline = address.startsWith("data:");
    const at = inline ? file : resolve(dirname(file), address);
    const map = JSON.parse(String(inline ? Buffer.from(address.split(",").pop(), "base64") : readFileSync(at)));
    const locate = (name) => (name.startsWith("file:") ? name : resolve(dirname(at), map.sourceRoot ?? "", name));
    const sources = map.sources.map((name) => ownPath(locate(name ?? "")) ?? "");
    return new SourceMap({ ...map, sourceRoot: "", sources });
  } catch {
    return undefined;
  }
}

const scripts = new Map();

/** A script as V8 ran it. `origin` gives the path and line that a position in it was written at, and `place` the column too.
 * @param {string} scriptId @param {string} url */
function script(scriptId, url) {
  const path = ownPath(url);
  if (!path || scripts.has(scriptId)) return scripts.get(scriptId);
  const source = ask("Debugger.getScriptSource", { scriptId })?.scriptSource ?? "";
  const file = resolve(process.env.ALMA_REPO, path);
  const map = sourceMap(source, file);
  const written = existsSync(file) ? readFileSync(file, "utf8").trim() : "";
  // A wrapper, or the stripping of types, leaves every line where it was.
  const extraLines = source.trim().split("\n").length - written.split("\n").length;
  const inPlace = extraLines >= 0 && extraLines <= 3 && (source.includes(written) || /\.[cm]?ts$/.test(path));
  const place = (line, column) => {
    if (!map) return inPlace ? [path, line + 1, column] : undefined;
    const entry = /** @type {Partial<import("module").SourceMapping>} */ (map.findEntry(line, column));
    const isMapped = entry.generatedLine === line && entry.originalSource;
    return isMapped ? [entry.originalSource, entry.originalLine + 1, entry.originalColumn] : undefined;
  };
  const origin = (line, column) => place(line, column)?.slice(0, 2);
  const paths = map ? map.payload.sources : inPlace ? [path] : [];
  scripts.set(scriptId, { path, paths, source, origin, place, mapped: Boolean(map) });
  return scripts.get(scriptId);
}

/** For each character of a script, whether it ran.
 * @returns {Uint8Array} */
function charactersRun({ source }, functions) {
  const ran = new Uint8Array(source.length);
  const ranges = functions.flatMap(({ ranges }) => ranges);
  ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset));
  for (const { count, startOffset, endOffset } of ranges) ran.fill(count ? 1 : 0, startOffset, endOffset);
  return ran;
}

/** The lines whose first word ran, by path.
 * @returns {Map<string, number[]>} */
function linesRun({ source, origin }, ran) {
  const [seen, found] = [new Set(), new Map()];
  let offset = 0;
  source.split("\n").forEach((text, line) => {
    for (const { index } of text.matchAll(/[\w$]+/g)) {
      const at = origin(line, index);
      if (!at || seen.has(String(at))) continue;
      seen.add(String(at));
      if (ran[offset + index]) (found.get(at[0]) ?? found.set(at[0], []).get(at[0])).push(at[1]);
    }
    offset += text.length + 1;
  });
  return found;
}

/** @param {string[]} wanted */
function cover(wanted) {
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  const { addOperands, watchCalls } = require("./expressions.cjs");
  const takeCalls = watchCalls(session, ask, script);
  const take = (keep) => {
    takeCalls?.(keep);
    const own = (ask("Profiler.takePreciseCoverage")?.result ?? []).filter(({ url }) => ownPath(url));
    if (!keep || !own.length) return;
    ask("Debugger.enable");
    add("lines", { language: "node" });
    for (const { scriptId, url, functions } of own) {
      const ran = script(scriptId, url);
      if (!ran.mapped) add("lines", { unmapped: ran.path, readable: ran.paths.length > 0 });
      if (!ran.paths.some((path) => wanted.includes(path))) continue;
      const characters = charactersRun(ran, functions);
      for (const [path, lines] of linesRun(ran, characters)) add("lines", { path, ran: lines });
      addOperands(ran, characters);
    }
    if (!takeCalls) ask("Debugger.disable");
  };
  atEnd(() => take(true));
  return { take };
}

function profile() {
  ask("Profiler.enable");
  ask("Profiler.setSamplingInterval", { interval: 500 });
  ask("Profiler.start");
  atEnd(() => {
    const nodes = ask("Profiler.stop")?.profile.nodes ?? [];
    const byId = new Map(nodes.map((node) => [node.id, node]));
    ask("Debugger.enable");
    const pending = nodes.length ? [[nodes[0], []]] : [];
    for (const [{ callFrame, hitCount, children }, callers] of pending) {
      const at = script(callFrame.scriptId, callFrame.url)?.origin(callFrame.lineNumber, callFrame.columnNumber);
      const stack = at ? [at, ...callers.filter((caller) => String(caller) !== String(at))] : callers;
      if (hitCount && callFrame.functionName !== "(idle)") add("profile", { weight: hitCount / 2000, stack });
      for (const child of children ?? []) pending.push([byId.get(child), stack]);
    }
  });
}

module.exports = { connect, cover, profile };
