// The language's own values, written as the JSON that alma varies and compares, and read back.
"use strict";
const { types } = require("util");
const { classOf, isPlain, ownValue, sourceOf } = require("./reflect.cjs");

/**
 * @typedef {object} Value Has exactly one of these keys.
 * @property {string} [atom]
 * @property {boolean} [bool]
 * @property {string} [int]
 * @property {string} [float]
 * @property {string} [text]
 * @property {string} [bytes]
 * @property {{kind: string, items: Value[]}} [list]
 * @property {{kind: string, entries: [Value, Value][]}} [map]
 * @property {{class: string, args?: Value[], fields?: [string, Value][]}} [object]
 * @property {string} [name]
 * @property {number} [stub]
 * @property {{data: string, shown: string}} [opaque] `data` is source text.
 * @property {{id: number, value: Value}} [shared]
 * @property {number} [ref]
 * @property {Call[]} [made] A call, then calls of methods on its result.
 */
/** @typedef {{function: string, receiver?: Value, args: Value[]}} Call */
/**
 * @typedef {object} Encoder
 * @property {(value: any) => Value} value
 * @property {(object: any, key: PropertyKey) => Value} property
 * @property {<T>(items: Iterable<T>) => T[]} take As many items as there is room for.
 */

const HOLE = "<empty>";
const LONE_SURROGATE = /\p{Surrogate}/u;

/** @param {string} source @param {string} [shown] @returns {Value} */
function opaque(source, shown = source) {
  return { opaque: { data: source, shown } };
}

/** @param {string} name @param {...Value} args @returns {Value} */
function instance(name, ...args) {
  return { object: { class: `global:${name}`, args } };
}

/** @param {any} value Not an object. @returns {Value} */
function primitive(value) {
  switch (typeof value) {
    case "boolean":
      return { bool: value };
    case "number":
      if (Object.is(value, -0)) return { float: "-0" };
      return Number.isSafeInteger(value) ? { int: String(value) } : { float: String(value) };
    case "bigint":
      return instance("BigInt", { int: String(value) });
    case "string":
      return LONE_SURROGATE.test(value) ? opaque(JSON.stringify(value)) : { text: value };
    case "symbol": {
      const description = JSON.stringify(value.description) ?? "";
      if (Symbol[value.description?.slice("Symbol.".length)] === value) return opaque(value.description);
      return opaque(Symbol.keyFor(value) === undefined ? `Symbol(${description})` : `Symbol.for(${description})`);
    }
    default:
      return { atom: String(value) };
  }
}

/** @param {object} object @returns {(string | symbol)[]} */
function enumerableKeys(object) {
  const symbols = Object.getOwnPropertySymbols(object);
  return [...Object.keys(object), ...symbols.filter((key) => Object.getOwnPropertyDescriptor(object, key).enumerable)];
}

/** @param {number} length */
function* indexes(length) {
  for (let at = 0; at < length; at++) yield at;
}

/** A value that the language or Node defines. For an instance of a subclass, its inherited part.
 * @param {any} object @param {Encoder} encoder @returns {Value | undefined} */
function builtIn(object, { value, property, take }) {
  /** @param {string} kind @param {Value[]} items */
  const list = (kind, items) => ({ list: { kind, items } });
  /** @param {string} kind @param {[Value, Value][]} entries */
  const map = (kind, entries) => ({ map: { kind, entries } });
  if (Array.isArray(object) || types.isArgumentsObject(object)) {
    const item = (/** @type {number} */ at) => (at in object ? property(object, at) : { atom: HOLE });
    return list("Array", take(indexes(object.length)).map(item));
  }
  if (isPlain(object)) {
    const kind = Object.getPrototypeOf(object) ? "Object" : "null-prototype object";
    return map(
      kind,
      take(enumerableKeys(object)).map((key) => [value(key), property(object, key)]),
    );
  }
  if (types.isSet(object)) return list("Set", take(Set.prototype.values.call(object)).map(value));
  if (types.isMap(object)) {
    return map(
      "Map",
      take(Map.prototype.entries.call(object)).map(([key, item]) => [value(key), value(item)]),
    );
  }
  if (types.isDate(object)) return instance("Date", value(Date.prototype.getTime.call(object)));
  if (types.isRegExp(object)) return instance("RegExp", value(object.source), value(object.flags));
  if (types.isBoxedPrimitive(object)) return instance("Object", value(object.valueOf()));
  const name = classOf(object)?.name;
  if (types.isUint8Array(object) || types.isArrayBuffer(object)) {
    const bytes = Buffer.from(take(types.isUint8Array(object) ? object : new Uint8Array(object))).toString("hex");
    return instance(name === "Buffer" || name === "ArrayBuffer" ? name : "Uint8Array", { bytes });
  }
  if (types.isTypedArray(object)) {
    return instance(object[Symbol.toStringTag], list("Array", take(/** @type {Iterable<any>} */ (object)).map(value)));
  }
  return name === "URL" || name === "URLSearchParams" ? instance(name, value(String(object))) : undefined;
}

/** Whether an object is of a class of the language or of Node, rather than of a subclass.
 * @param {object} object */
function isOfBuiltInClass(object) {
  if (isPlain(object) || Object.getPrototypeOf(object) === Array.prototype) return true;
  const constructor = classOf(object);
  if (!constructor) return false;
  const isOfNode = ["Buffer", "URL", "URLSearchParams"].includes(ownValue(constructor, "name"));
  return isOfNode || sourceOf(constructor).endsWith("{ [native code] }");
}

/** @param {Value} value @returns {number} */
function toNumber({ int, float }) {
  return Number(int ?? float.replace("inf", "Infinity"));
}

/** @param {string} name @param {any[]} args */
function construct(name, args) {
  if (name === "Buffer") return args[0];
  if (name === "ArrayBuffer") return new Uint8Array(args[0]).buffer;
  return name === "BigInt" ? BigInt(args[0]) : new globalThis[name](...args);
}

module.exports = { HOLE, builtIn, construct, enumerableKeys, instance, isOfBuiltInClass, opaque, primitive, toNumber };
