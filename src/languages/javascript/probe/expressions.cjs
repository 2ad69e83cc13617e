// Whether parts of a line run: an operand that may be skipped, or a call that may be mocked.
"use strict";
const { readFileSync } = require("fs");
const { join } = require("path");
const { add, lines, ownPath } = require("./report.cjs");

/** A call that was only ever mocked this often is not stopped at again. */
const MAX_STOPS = 500;
const UNLESS_MOCK = "((f) => (f._isMockFunction || f.isSinonProxy || f.mock?.callCount ? 'mock' : f))";

/** alma counts columns in bytes, and V8 in UTF-16 units. */
const expressions = lines.expressions.map((expression, index) => {
  const written = readFileSync(join(process.env.ALMA_REPO, expression.path), "utf8").replace(/^\uFEFF/, "").split("\n");
  const at = ([line, bytes]) => [line, String(Buffer.from(written[line - 1] ?? "").subarray(0, bytes)).length];
  return { ...expression, index, start: at(expression.start), end: at(expression.end) };
});

/** @param {number[]} a @param {number[]} b */
const isBefore = (a, b) => a[0] < b[0] || (a[0] === b[0] && a[1] < b[1]);

/** Where each expression starts in the script that V8 ran.
 * @param {{source: string, paths: string[], place: Function}} script */
function locate({ source, paths, place }) {
  const pending = new Set(expressions.filter(({ path }) => paths.includes(path)));
  const found = [];
  let offset = 0;
  source.split("\n").forEach((text, line) => {
    for (const { index: column, 0: token } of pending.size ? text.matchAll(/[\w$]+|\S/g) : []) {
      const [path, ...at] = place(line, column) ?? [];
      for (const expression of pending) {
        const isInside = path === expression.path && !isBefore(at, expression.start) && isBefore(at, expression.end);
        // A compiler may write a callee as `(0, module.name)`.
        if (!isInside || (expression.callee && !/^[A-Za-z_$]/.test(token))) continue;
        pending.delete(expression);
        found.push({ expression, line, column, offset: offset + column, rest: text.slice(column) });
      }
    }
    offset += text.length + 1;
  });
  return found;
}

/** @param {Parameters<typeof locate>[0]} script @param {Uint8Array} ran */
function addOperands(script, ran) {
  for (const { expression, offset } of locate(script)) {
    if (!expression.callee) add("lines", { expression: expression.index, ran: Boolean(ran[offset]) });
  }
}

/** Stops at each call to look at its callee. Returns a function that reports or drops what was seen since.
 * @param {import("inspector").Session} session @param {Function} ask @param {Function} readScript */
function watchCalls(session, ask, readScript) {
  if (!expressions.some(({ callee }) => callee)) return undefined;
  const [files, stops, seen] = [new Map(), new Map(), new Map()];
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
    if (!ownPath(url)) return;
    files.set(scriptId, ownPath(url));
    for (const { expression, line, column, rest } of locate(readScript(scriptId, url))) {
      if (!expression.callee) continue;
      const set = ask("Debugger.setBreakpoint", { location: { scriptId, lineNumber: line, columnNumber: column } });
      if (set) stops.set(set.breakpointId, { expression, callee: /^[\w$]+(\??\.[\w$]+)*/.exec(rest)[0], count: 0 });
    }
  });
  const isReal = ({ expression, callee }, callFrameId) => {
    const answer = ask("Debugger.evaluateOnCallFrame", { callFrameId, expression: `${UNLESS_MOCK}(${callee})`, silent: true });
    const { value, objectId } = answer?.result ?? {};
    if (!expression.is_global || !objectId) return value !== "mock";
    const inner = ask("Runtime.getProperties", { objectId, ownProperties: true })?.internalProperties ?? [];
    const written = inner.find(({ name }) => name === "[[FunctionLocation]]")?.value.value.scriptId;
    return !lines.test_files.includes(files.get(written));
  };
  session.on("Debugger.paused", ({ params: { hitBreakpoints = [], callFrames } }) => {
    for (const breakpointId of hitBreakpoints.filter((id) => stops.has(id))) {
      const stop = stops.get(breakpointId);
      const real = isReal(stop, callFrames[0].callFrameId);
      seen.set(stop.expression.index, real || Boolean(seen.get(stop.expression.index)));
      // What a test that does not count saw may be dropped, so one real call need not be enough.
      const isSettled = real && (!lines.without.length || stop.count > MAX_STOPS / 25);
      if (isSettled || ++stop.count > MAX_STOPS) ask("Debugger.removeBreakpoint", { breakpointId });
    }
    ask("Debugger.resume");
  });
  ask("Debugger.enable");
  return (keep) => {
    if (keep) seen.forEach((ran, expression) => add("lines", { expression, ran }));
    seen.clear();
  };
}

module.exports = { addOperands, watchCalls };
