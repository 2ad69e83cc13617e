// Turns a recorded or varied call back into real values, and makes it.
"use strict";
const { evaluate, readBorrowed } = require("./borrowed.cjs");
const { lookUp } = require("./load.cjs");
const { parse } = require("./names.cjs");
const { observe, standIns } = require("./observe.cjs");
const { isClass, isObject } = require("./reflect.cjs");
const { HOLE, construct, opaque, toNumber } = require("./values.cjs");
const { stuck } = require("./world.cjs");

/** @typedef {import("./values.cjs").Value} Value */
/** @typedef {import("./values.cjs").Call} Call */
/** @typedef {{receiver: any[], args: any[], run: () => any}} Prepared `receiver` has one item or none. */
/** @typedef {{effects: Value[], awaited: Set<Call>}} Context The callbacks' calls, and the calls that gave a promise. */

const MAX_EFFECTS = 100;

/** @param {Value} value @returns {Value[]} */
function parts({ list, map, object, shared }) {
  const fields = object?.fields?.map(([, field]) => field) ?? [];
  return list?.items ?? map?.entries.flat() ?? (shared ? [shared.value] : [...(object?.args ?? []), ...fields]);
}

/** The values of a call at every depth, but not those within its recipes.
 * @param {Call} call @returns {Value[]} */
function valuesOf({ receiver, args }) {
  const values = receiver ? [receiver, ...args] : [...args];
  for (const value of values) for (const part of parts(value)) values.push(part);
  return values;
}

/** Every name that must be found to make a call.
 * @param {Call} call @param {boolean} [isStep] @returns {string[]} */
function namesIn(call, isStep) {
  const inner = valuesOf(call).flatMap(
    ({ name, made, opaque }) =>
      name ?? made?.flatMap((it, at) => namesIn(it, at > 0)) ?? readBorrowed(opaque?.data ?? "").names,
  );
  return call.receiver || isStep ? inner : [call.function, ...inner];
}

/** @param {object} object @param {PropertyKey} key @param {unknown} value */
function define(object, key, value) {
  Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}

/** Builds the values of one call. */
class Builder {
  /** @param {Value[]} values @param {Map<Value, any>} made @param {Value[]} effects */
  constructor(values, made, effects) {
    this.made = made;
    this.effects = effects;
    this.shared = new Map(values.flatMap(({ shared }) => (shared ? [[shared.id, shared.value]] : [])));
    /** @type {Map<Value, any>} */
    this.built = new Map();
  }

  /** @type {(value: Value) => any} */
  value = (value) => {
    if (!this.built.has(value)) this.built.set(value, this.build(value));
    return this.built.get(value);
  };

  /** @param {Value} value @returns {any} */
  build(value) {
    const { atom, list, map, object, name, shared, ref } = value;
    if (atom !== undefined) return atom === "null" ? null : undefined;
    if ("int" in value || "float" in value) return toNumber(value);
    if ("bytes" in value) return Buffer.from(value.bytes, "hex");
    if ("stub" in value) return this.logged(value, function () {});
    if (name) return lookUp(name).value;
    if (value.made) return this.made.get(value);
    if (shared) return this.value(shared.value);
    if (ref !== undefined) return this.value(this.shared.get(ref));
    if (value.opaque) return this.source(value);
    if (list ?? map ?? object) return this.container(value);
    return value.text ?? value.bool;
  }

  /** It is known before it is filled, since it may hold itself.
   * @param {Value} value */
  container(value) {
    const { list, map, object } = value;
    const empty = object ? this.instance(object) : EMPTY[(list ?? map).kind]();
    this.built.set(value, empty);
    list?.items.forEach((item, at) => {
      if (empty instanceof Set) empty.add(this.value(item));
      else if (item.atom === HOLE) empty.length = at + 1;
      else empty[at] = this.value(item);
    });
    for (const [key, item] of map?.entries ?? []) {
      if (empty instanceof Map) empty.set(this.value(key), this.value(item));
      else define(empty, this.value(key), this.value(item));
    }
    for (const [key, field] of object?.fields ?? []) define(empty, key, this.value(field));
    return empty;
  }

  /** @param {Value["object"]} object */
  instance({ class: name, args = [] }) {
    const { file, keys } = parse(name);
    const [key] = keys.map(String);
    if (file === "tests") return this.standIn(key, this.value(args[0]));
    return construct(key, key === "BigInt" ? [args[0].int] : args.map(this.value));
  }

  /** @param {string} name @param {object} methods @returns {object} An instance of a class of the tests. */
  standIn(name, methods) {
    standIns.add(methods);
    for (const [key, method] of Object.entries(methods))
      methods[key] = this.logged(opaque("", `${name}.${key}`), method);
    Object.defineProperty(methods, "constructor", { value: { [name]: class {} }[name] });
    return Object.create(methods);
  }

  /** @param {Value} value */
  source(value) {
    const evaluated = evaluate(value.opaque.data, (name) => lookUp(name).value);
    return typeof evaluated === "function" ? this.logged(opaque("", value.opaque.shown), evaluated) : evaluated;
  }

  /** A test's callback has lost the variables around it. One that needs them, or that returns nothing, is
   * there for its effects, so its calls are part of the behaviour. How often a pure one is called is not.
   * @param {Value} label @param {Function} callback */
  logged(label, callback) {
    /** @type {(args: unknown[]) => void} */
    const log = (args) => {
      if (this.effects.length < MAX_EFFECTS)
        this.effects.push({ list: { kind: "call", items: [label, ...args.map(observe)] } });
    };
    /** @type {(args: unknown[], error: unknown) => void} */
    const recover = (args, error) => {
      if (!(error instanceof ReferenceError)) throw error;
      log(args);
    };
    return new Proxy(callback, {
      apply(target, self, args) {
        try {
          const result = Reflect.apply(target, self, args);
          if (result === undefined) log(args);
          return result instanceof Promise ? result.catch((error) => recover(args, error)) : result;
        } catch (error) {
          return recover(args, error);
        }
      },
    });
  }
}

/** @type {Record<string, () => any>} */
const EMPTY = {
  Array: () => [],
  Set: () => new Set(),
  Map: () => new Map(),
  Object: () => ({}),
  "null-prototype object": () => Object.create(null),
};

/** @param {string} name @param {any[]} receiver @param {any[]} args @returns {() => any} */
function bind(name, receiver, args) {
  const { keys, access, callsReceiver } = parse(name);
  if (callsReceiver) return () => receiver[0](...args);
  const { owner, key } = receiver.length ? { owner: receiver[0], key: keys.at(-1) } : lookUp(name);
  if (!isObject(owner) || !(key in owner)) throw new Error(`${name} is not there`);
  if (access === "get") return () => owner[key];
  if (access === "set") return () => void (owner[key] = args[0]);
  const callee = owner[key];
  if (typeof callee !== "function") throw new Error(`${name} is not a function`);
  return isClass(callee) ? () => new callee(...args) : () => Reflect.apply(callee, owner, args);
}

/** Builds a call's values, so that only the call itself is left to make.
 * @param {Call} call @param {Context} context @param {any[]} [receiver] @returns {Promise<Prepared>} */
async function prepare(call, context, receiver = []) {
  const values = valuesOf(call);
  const made = new Map();
  for (const value of values.filter((value) => value.made)) {
    const [first, ...steps] = value.made;
    // Another kind of object with a `then` is itself what was made.
    let product = (await prepare(first, context)).run();
    if (product?.constructor === Promise) product = await product;
    for (const step of steps) {
      // The test went on after a rejection, too.
      const result = (await prepare(step, context, [product])).run();
      if (result?.constructor !== Promise) continue;
      const ended = Promise.allSettled([result]).then(() => true);
      if (parse(step.function).access === "start" || !(await Promise.race([ended, stuck()])))
        context.awaited.delete(step);
    }
    made.set(value, product);
  }
  const builder = new Builder(values, made, context.effects);
  if (call.receiver) receiver = [builder.value(call.receiver)];
  const args = call.args.map(builder.value);
  const bound = bind(call.function, receiver, args);
  const run = () => {
    const result = bound();
    if (result instanceof Promise) context.awaited.add(call);
    return result;
  };
  return { receiver, args, run };
}

module.exports = { namesIn, prepare, valuesOf };
