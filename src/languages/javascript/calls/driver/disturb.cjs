// Changes a result in place, as its caller may. If the next call sees that, the result was shared.
"use strict";
const { types } = require("util");
const { dataEntries, isObject, isOwnInstance, isPlain, isPrivateName } = require("./reflect.cjs");
const { access } = require("./show.cjs");

const MARK = "changed";
const MAX_DEPTH = 3;
const MAX_OBJECTS = 20;

/** @param {unknown} result @param {unknown[]} given The receiver and the arguments.
 * @returns {{lines: string[], undo: () => void}} The changes, as source. */
function disturb(result, given) {
  const lines = [];
  /** @type {(() => unknown)[]} */
  const undoing = [];
  /** @type {[any, string, number][]} */
  const queue = [[result, "result", 1]];
  const seen = new Set();
  for (const [object, path, depth] of queue) {
    if (!isObject(object) || typeof object === "function" || seen.has(object) || seen.size === MAX_OBJECTS) continue;
    seen.add(object);
    const entries = dataEntries(object, 20).filter(([key]) => !isPrivateName(key));
    const hasMethods = isOwnInstance(object) || entries.some(([, value]) => typeof value === "function");
    // The fields of an object that goes into the next call must stay consistent with each other.
    if (hasMethods && (given.includes(object) || depth > 1)) continue;
    if (Array.isArray(object) && Reflect.set(object, object.length, MARK)) {
      lines.push(`${path}.push('${MARK}')`);
      undoing.push(() => object.includes(MARK) && object.splice(object.lastIndexOf(MARK), 1));
    } else if (types.isSet(object)) {
      object.add(MARK);
      lines.push(`${path}.add('${MARK}')`);
      undoing.push(() => object.delete(MARK));
    } else if (types.isMap(object)) {
      object.set(MARK, MARK);
      lines.push(`${path}.set('${MARK}', '${MARK}')`);
      undoing.push(() => object.delete(MARK));
    } else if (hasMethods || isPlain(object)) {
      const scalar = entries.find(([, value]) => typeof value === "string" || typeof value === "number");
      const [key, old] = scalar ?? [MARK];
      const value = typeof old === "number" ? old + 1 : MARK;
      if (Reflect.set(object, key, value)) {
        lines.push(`${path}${access(key)} = ${value === MARK ? `'${MARK}'` : value}`);
        undoing.push(() => (scalar ? Reflect.set(object, key, old) : Reflect.deleteProperty(object, key)));
      }
    } else continue;
    if (depth === MAX_DEPTH || hasMethods) continue;
    for (const [key, value] of entries) queue.push([value, path + access(key), depth + 1]);
  }
  return { lines, undo: () => undoing.forEach((undo) => undo()) };
}

module.exports = { disturb };
