// Code of the tests, such as a callback or the methods of a fake response, kept as source text.
//
// It loses the variables around it, except for the project's exports, which a comment in its first line names.
"use strict";
const { EventEmitter } = require("events");
const { runInThisContext } = require("vm");
const { parse } = require("./names.cjs");
const { chain, sourceOf } = require("./reflect.cjs");
const { opaque } = require("./values.cjs");

/** What Vitest, Babel and TypeScript turn an imported name into. */
const IMPORTED = /\(0,\s*[\w$]+\.([\w$]+)\)|\b__vi(?:te_ssr)?_import_\d+__\.([\w$]+)/g;
const MAX_METHODS_SIZE = 4000;

/** A function's text as an expression, which that of a method is not.
 * @param {Function} callback */
function expressionOf(callback) {
  const head = /^(async\s+)?(\*\s*)?(?!(?:function|async|class)\b)(?:[\w$]+|"[^"]*"|\[[^\]]*\])\s*(?=\()/;
  return sourceOf(callback).replace(head, "$1function $2");
}

/** @param {string} text @param {Map<string, string>} exported The whole name of each export.
 * @returns {import("./values.cjs").Value} */
function borrow(text, exported) {
  const source = text.replace(IMPORTED, "$1$2");
  const names = [...new Set(source.match(/(?<![\w$.])[\w$]+/g))].flatMap((word) => exported.get(word) ?? []);
  const data = names.length ? `//${JSON.stringify(names)}\n${source}` : source;
  return opaque(data, source.replace(/\s+/g, " ").slice(0, 200));
}

/** An object literal that can stand in for an instance's prototypes, if their methods are few and plain.
 * @param {object} instance @returns {string | undefined} */
function prototypeSource(instance) {
  const prototypes = chain(Object.getPrototypeOf(instance));
  const emits = prototypes.includes(EventEmitter.prototype);
  const members = prototypes
    .filter((prototype) => prototype !== EventEmitter.prototype)
    .reverse()
    .flatMap((prototype) =>
      Reflect.ownKeys(prototype).map((key) => ({ key, ...Object.getOwnPropertyDescriptor(prototype, key) })),
    )
    .filter(({ key }) => key !== "constructor");
  if (members.some(({ key, value }) => typeof key === "symbol" || typeof value !== "function")) return undefined;
  const methods = members.map(({ key, value }) => `${JSON.stringify(key)}: ${expressionOf(value)}`);
  const source = `{ ${[...(emits ? ["__proto__: require('events').prototype"] : []), ...methods].join(", ")} }`;
  return source.length > MAX_METHODS_SIZE || /\.#|\bsuper\b|\[native code\]/.test(source) ? undefined : source;
}

/** @param {string} data @returns {{source: string, names: string[]}} */
function readBorrowed(data) {
  const [, names = "[]", source] = data.match(/^(?:\/\/(.*?)\n)?(.*)$/s);
  return { source, names: JSON.parse(names) };
}

/** @param {string} data @param {(name: string) => unknown} find */
function evaluate(data, find) {
  const { source, names } = readBorrowed(data);
  const variables = names.map((name) => parse(name).keys[0]);
  return runInThisContext(`"use strict";(${["require", ...variables]}) => (${source}\n)`)(require, ...names.map(find));
}

module.exports = { borrow, evaluate, expressionOf, prototypeSource, readBorrowed };
