// Writes a call as source that a person can paste into Node, started at the root of the repository.
"use strict";
const { inspect } = require("util");
const { readBorrowed } = require("./borrowed.cjs");
const { valuesOf } = require("./build.cjs");
const { isCommonJs, lookUp } = require("./load.cjs");
const { isVariable, parse } = require("./names.cjs");
const { Drained, errorClass } = require("./observe.cjs");
const { isClass } = require("./reflect.cjs");
const { HOLE, toNumber } = require("./values.cjs");

/** @typedef {import("./values.cjs").Value} Value */
/** @typedef {import("./values.cjs").Call} Call */

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

/** @param {string} text */
function quote(text) {
  const escape = (/** @type {string} */ sign) => `\\u{${sign.codePointAt(0).toString(16)}}`;
  const literal = inspect(text, { maxStringLength: null, breakLength: Infinity });
  return literal.replace(/(?! )[\p{C}\p{Z}]/gu, escape);
}

/** @param {string | symbol} key @returns {string} */
function access(key) {
  if (typeof key === "symbol") return `[${key.description}]`;
  return IDENTIFIER.test(key) ? `.${key}` : `[${/^(0|[1-9]\d*)$/.test(key) ? key : quote(key)}]`;
}

/** @param {unknown} value */
function showResult(value) {
  if (value instanceof Drained)
    return `yields ${showResult(value.items)}${value.ending ? `, then ${value.ending}` : ""}`;
  const shown = inspect(value, { depth: 4, breakLength: Infinity, compact: true, maxStringLength: 2000 });
  return shown.replace(/\n\s+at .*?(?= \{|$)/gm, "");
}

/** @param {any} error */
function showError(error) {
  return error instanceof Error ? `${errorClass(error)}: ${error.message}` : showResult(error);
}

class Script {
  /** @type {string[]} */
  setup = [];
  /** @type {Map<string, string>} */
  imports = new Map();
  /** @type {Set<string>} */
  variables = new Set(["result"]);

  /** @param {Set<Call>} awaited The calls that gave a promise. */
  constructor(awaited) {
    this.awaited = awaited;
  }

  /** @param {string} wanted @returns {string} */
  variable(wanted) {
    const stem = isVariable(wanted) ? wanted : "value";
    let name = stem;
    for (let count = 2; this.variables.has(name); count++) name = `${stem}${count}`;
    this.variables.add(name);
    return name;
  }

  /** @param {string} name @returns {string} */
  path(name) {
    const { file, root, keys } = parse(name);
    const [first, rest] = [String(keys[0]), keys.slice(1).map(access).join("")];
    if (file === "global") return first + rest;
    const id = `${file}#${root}:${first}`;
    if (!this.imports.has(id)) {
      const variable = this.variable(first);
      this.imports.set(id, variable);
      const isRequired = isCommonJs(file);
      const module = isRequired ? `require(${quote(`./${file}`)})` : `await import(${quote(`./${file}`)})`;
      const key = root === "default" ? "default" : first;
      const pattern = `{ ${key === variable ? key : `${IDENTIFIER.test(key) ? key : quote(key)}: ${variable}`} }`;
      const line = `const ${root === "default" && isRequired ? variable : pattern} = ${module}`;
      this.setup.push(root === "local" ? `// ${file} does not export ${variable}` : line);
    }
    return this.imports.get(id) + rest;
  }

  /** @param {Call} call @param {string} [receiver] @returns {string} */
  call(call, receiver) {
    const shared = new Map(valuesOf(call).flatMap(({ shared }) => (shared ? [[shared.id, shared.value]] : [])));
    const scope = { shared, declared: new Map() };
    const value = (/** @type {Value} */ value) => this.value(value, scope);
    if (call.receiver) receiver = value(call.receiver).replace(/^(await .*|\{.*)$/s, "($1)");
    const { keys, access: accessor, callsReceiver } = parse(call.function);
    const callee = receiver ? receiver + (callsReceiver ? "" : access(keys.at(-1))) : this.path(call.function);
    const args = call.args.map(value).join(", ");
    if (accessor === "get" || accessor === "set") return accessor === "get" ? callee : `${callee} = ${args}`;
    const prefix = !receiver && isClass(lookUp(call.function).value) ? "new " : "";
    return `${this.awaited.has(call) ? "await " : ""}${prefix}${callee}(${args})`;
  }

  /** @param {Value} value @param {{shared: Map<number, Value>, declared: Map<number, string>}} scope @returns {string} */
  value(value, scope) {
    const inner = (/** @type {Value} */ value) => this.value(value, scope);
    const { atom, list, map, object, made } = value;
    if (atom !== undefined) return atom === HOLE ? "" : atom;
    if ("int" in value || "float" in value) return inspect(toNumber(value));
    if ("text" in value) return quote(value.text);
    if ("bytes" in value) return `Buffer.from('${value.bytes}', 'hex')`;
    if ("stub" in value) return "(...args) => console.log(args)";
    if (value.name) return this.path(value.name);
    if (value.opaque) {
      const { source, names } = readBorrowed(value.opaque.data);
      for (const name of names) this.path(name);
      return source;
    }
    if ("ref" in value || value.shared) return this.shared(value.ref ?? value.shared.id, scope);
    if (made) return this.made(made);
    if (list)
      return list.kind === "Set"
        ? `new Set([${list.items.map(inner).join(", ")}])`
        : `[${list.items.map(inner).join(", ")}]`;
    if (map?.kind === "Map")
      return `new Map([${map.entries.map((pair) => `[${pair.map(inner).join(", ")}]`).join(", ")}])`;
    /** @type {(entries: [Value, Value][]) => string[]} */
    const properties = (entries) =>
      entries.map(([key, item]) => {
        const isPlain = key.text !== undefined && key.text !== "__proto__";
        return `${isPlain ? (IDENTIFIER.test(key.text) ? key.text : inner(key)) : `[${inner(key)}]`}: ${inner(item)}`;
      });
    const braces = (/** @type {string[]} */ parts) => (parts.length ? `{ ${parts.join(", ")} }` : "{}");
    if (map) return braces([...(map.kind === "Object" ? [] : ["__proto__: null"]), ...properties(map.entries)]);
    if (!object) return String(value.bool);
    const fields = properties((object.fields ?? []).map(([text, field]) => [{ text }, field]));
    const bare = instanceSource(object, (object.args ?? []).map(inner).join(", "));
    return fields.length ? `Object.assign(${bare}, ${braces(fields)})` : bare;
  }

  /** @param {number} id @param {Parameters<Script["value"]>[1]} scope @returns {string} */
  shared(id, scope) {
    if (scope.declared.has(id)) return scope.declared.get(id);
    const name = this.variable("shared");
    scope.declared.set(id, name);
    const value = scope.shared.get(id);
    const source = this.value(value, scope);
    const holdsItself = JSON.stringify(value).includes(`{"ref":${id}}`);
    if (holdsItself)
      this.setup.push(`const ${name} = ${value.list ? "[]" : "{}"}`, `Object.assign(${name}, ${source})`);
    else this.setup.push(`const ${name} = ${source}`);
    return name;
  }

  /** @param {Call[]} calls @returns {string} */
  made([first, ...steps]) {
    const source = this.call(first);
    if (!steps.length) return source;
    const type = String(parse(first.function).keys.at(-1));
    const name = this.variable(/^[A-Z]/.test(type) ? type[0].toLowerCase() + type.slice(1) : "made");
    this.setup.push(`const ${name} = ${source}`);
    for (const step of steps) this.setup.push(this.call(step, name));
    return name;
  }
}

/** @param {Value["object"]} object @param {string} args @returns {string} */
function instanceSource(object, args) {
  const { file, keys } = parse(object.class);
  const name = String(keys[0]);
  if (file === "tests") return `Object.create(${args})`;
  if (name === "BigInt") return `${object.args[0].int}n`;
  if (name === "ArrayBuffer") return `new Uint8Array(${args}).buffer`;
  return name === "Buffer" ? args : `new ${name}(${args})`;
}

/** @param {Call} call @param {Set<Call>} awaited @returns {{setup: string[], call: string}} */
function showCall(call, awaited) {
  const script = new Script(awaited);
  return { call: script.call(call), setup: script.setup };
}

module.exports = { access, showCall, showError, showResult };
