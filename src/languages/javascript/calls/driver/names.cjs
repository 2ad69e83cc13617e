// How a function or another value is named, so that it can be found again on either tree.
//
//   lib/a.js:Range.parse            an export, and a path from it
//   lib/a.js#default:Range.parse    the default export, or `module.exports`; the first part is only a label
//   lib/a.js#local:helper           a variable of the module
//   global:Math.max                 the language's own
//
// The last part of a call's name may also be `get x`, `set x`, or `()` to call the receiver itself.
// In a recipe, `start x` calls `x` and does not wait for it.
"use strict";
const { Script } = require("vm");

const WELL_KNOWN = Object.getOwnPropertyNames(Symbol).filter((name) => typeof Symbol[name] === "symbol");

/** A property's key as part of a name, if it can be written.
 * @param {string | symbol} key @returns {string | undefined} */
function partOf(key) {
  if (typeof key === "string") return key.replace(/[%.:@( ]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
  const name = WELL_KNOWN.find((name) => Symbol[name] === key);
  return name && `@@${name}`;
}

/** @param {string} part @returns {string | symbol} */
function keyOf(part) {
  return part.startsWith("@@") ? Symbol[part.slice(2)] : decodeURIComponent(part);
}

/** @type {Map<string, ReturnType<split>>} */
const parsed = new Map();

/** @param {string} name */
function parse(name) {
  return parsed.get(name) ?? parsed.set(name, split(name)).get(name);
}

/** @param {string} name */
function split(name) {
  const at = name.lastIndexOf(":");
  const [, file, root] = name.slice(0, at).match(/^(.*?)(?:#(default|local))?$/s);
  const parts = name.slice(at + 1).split(".");
  const [, access, last] = parts.at(-1).match(/^(?:(get|set|start) )?(.*)$/s);
  return { file, root, access, callsReceiver: last === "()", keys: [...parts.slice(0, -1), last].map(keyOf) };
}

/** Whether a word can name a variable. An export may well be called `delete`.
 * @param {string} word */
function isVariable(word) {
  try {
    return /^[\w$]+$/.test(word) && Boolean(new Script(`"use strict"; async () => { let ${word}; }`));
  } catch {
    return false;
  }
}

module.exports = { isVariable, parse, partOf };
