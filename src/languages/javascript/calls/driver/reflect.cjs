// Questions about any value that run none of its code, and that hold across realms, as under Jest.
"use strict";
const { isProxy } = require("util").types;
const { siteOf, state } = require("./hooks.cjs");

const { getOwnPropertyDescriptor, getOwnPropertyNames, getPrototypeOf } = Object;
const { toString } = Function.prototype;

/** @param {unknown} value @returns {value is object} */
function isObject(value) {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** @param {object} object @param {PropertyKey} key @returns {any} */
function ownValue(object, key) {
  return getOwnPropertyDescriptor(object, key)?.value;
}

/** The object and its prototypes, short of the language's own `Object.prototype`.
 * @param {object} object @returns {object[]} */
function chain(object) {
  const links = [];
  for (let link = object; link && !isProxy(link) && !isRoot(link); link = getPrototypeOf(link)) links.push(link);
  return links;
}

/** @param {object} object */
function isRoot(object) {
  if (object === Object.prototype) return true;
  return getPrototypeOf(object) === null && typeof ownValue(object, "hasOwnProperty") === "function";
}

/** @param {object} object */
function isPlain(object) {
  const prototype = getPrototypeOf(object);
  return typeof object === "object" && (prototype === null || isRoot(prototype));
}

/** @param {object} object @returns {Function | undefined} */
function classOf(object) {
  const constructors = chain(getPrototypeOf(object)).map((prototype) => ownValue(prototype, "constructor"));
  return constructors.find((constructor) => typeof constructor === "function");
}

/** @param {Function} value @returns {string} */
function sourceOf(value) {
  return toString.call(value);
}

/** @type {WeakMap<Function, boolean>} */
const classes = new WeakMap();

/** Whether a function is meant to be called with `new`.
 * @param {Function} value */
function isClass(value) {
  return classes.get(value) ?? classes.set(value, looksLikeClass(value)).get(value);
}

/** @param {Function} value */
function looksLikeClass(value) {
  if (/^class\b/.test(sourceOf(value))) return true;
  const prototype = ownValue(value, "prototype");
  if (!isObject(prototype) || /^(async\s*)?(function\s*)?\*/.test(sourceOf(value))) return false;
  const hasMethods = chain(prototype).some((link) => getOwnPropertyNames(link).some((key) => key !== "constructor"));
  const site = siteOf(value);
  return Boolean(site?.isConstructor || (site?.usesThis && (hasMethods || /^[A-Z]/.test(site.label))));
}

/** @type {WeakMap<object, boolean>} */
const ownPrototypes = new WeakMap();

/** Whether the project wrote a prototype's constructor or one of its methods.
 * @param {object} prototype */
function isOwnPrototype(prototype) {
  if (!ownPrototypes.has(prototype)) {
    const members = Reflect.ownKeys(prototype).map((key) => getOwnPropertyDescriptor(prototype, key));
    ownPrototypes.set(
      prototype,
      members.some(({ value, get }) => siteOf(value ?? get)),
    );
  }
  return ownPrototypes.get(prototype);
}

/** @param {object} object */
function isOwnInstance(object) {
  return !isProxy(object) && chain(getPrototypeOf(object)).some(isOwnPrototype);
}

/** @param {string} key */
function isPrivateName(key) {
  return key.startsWith("_") || state.privateNames.has(key);
}

/** An object's first own enumerable properties that hold a value.
 * @param {object} object @param {number} limit @returns {[string, any][]} */
function dataEntries(object, limit) {
  if (isProxy(object) || ArrayBuffer.isView(object)) return [];
  const isLong = Array.isArray(object) && object.length > limit;
  const keys = isLong ? Array.from({ length: limit }, (_, at) => String(at)) : Object.keys(object).slice(0, limit);
  return keys.map((key) => [key, ownValue(object, key)]);
}

module.exports = {
  chain,
  classOf,
  dataEntries,
  isClass,
  isObject,
  isOwnInstance,
  isOwnPrototype,
  isPlain,
  isPrivateName,
  ownValue,
  sourceOf,
};
