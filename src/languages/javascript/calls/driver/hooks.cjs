// What instrumented source calls: the global `__alma`. `instrument.rs` writes the other side.
"use strict";
const { toString } = Function.prototype;
const resolved = Promise.resolve();
const later = resolved.then.bind(resolved);

/** @typedef {{file: string, first: number, last: number}} Watch Lines of changed code. */
/** @typedef {Record<string, () => any>} Getters */
/** @typedef {{exports: Getters, locals: Getters, private: string[], commonjs?: () => any}} Bindings */
/** @typedef {{file: string, scopes: Bindings[], loading: boolean}} Module One evaluation of a file. */
/**
 * @typedef {object} Listener
 * @property {(frame: Frame, args: ArrayLike<any>) => void} [enter]
 * @property {(frame: Frame) => void} [pause] At an `await` or a `yield`.
 * @property {(frame: Frame) => void} [leave]
 * @property {(frame: Frame, watch: number, branch: number) => void} [reach] Watched lines ran.
 * @property {(module: Module) => void} [loaded]
 */

const state = {
  /** @type {Watch[]} */ watch: [],
  /** @type {Listener} */ listener: {},
  /** @type {Frame | undefined} The innermost function of the project that is running. */ current: undefined,
  /** @type {Map<string, Module>} */ modules: new Map(),
  /** @type {Set<Module>} */ loading: new Set(),
  /** @type {Set<string>} Fields that some class marks as private. */ privateNames: new Set(),
  /** @type {unknown} The last value that the project threw on purpose. */ thrown: undefined,
  steps: 0,
  tidying: false,
};

/** A function as it is written. Its closures share it. */
class Site {
  /** @param {string} id */
  constructor(id) {
    const [, line, , flags, label, file] = id.split(":");
    this.line = Number(line);
    this.label = decodeURIComponent(label);
    this.file = decodeURIComponent(file);
    this.isConstructor = flags.includes("c");
    this.usesThis = flags.includes("t");
    this.isPrivate = flags.includes("p");
    this.watches = state.watch.flatMap((lines, index) => (lines.file === this.file ? [{ ...lines, index }] : []));
    /** @type {number[]} Parameters that took their default in the call that is starting. */
    this.omitted = [];
    /** How often the recorder has looked at a call: one that a test made, or another. */
    this.tries = { direct: 0, inner: 0 };
  }
}

/** @type {Map<string, Site>} */
const sites = new Map();

/** @param {string} id @returns {Site} */
function site(id) {
  return sites.get(id) ?? sites.set(id, new Site(id)).get(id);
}

/** @type {WeakMap<Function, Site | undefined>} */
const sitesOfFunctions = new WeakMap();

/** Where a function or class of the project is written.
 * @param {unknown} value @returns {Site | undefined} */
function siteOf(value) {
  if (typeof value !== "function") return undefined;
  if (!sitesOfFunctions.has(value)) {
    const text = toString.call(value);
    const id = text.match(/^class\b/.test(text) ? /@alma:\d+:\d+:c[\w:%./-]+/ : /@alma:\d+:[\w:%./-]+/);
    sitesOfFunctions.set(value, id ? site(id[0]) : undefined);
  }
  return sitesOfFunctions.get(value);
}

/** Nothing is running or loading between two jobs, whatever `for await` or a failed import left behind. */
function tidySoon() {
  if (state.tidying) return;
  state.tidying = true;
  later(() => {
    state.tidying = false;
    state.current = undefined;
    for (const module of state.loading) finishLoading(module);
  });
}

/** One call. Instrumented code only assigns to it, so that a plain object can stand in. */
class Frame {
  /** @param {Site} site @param {any} self @param {Frame | false | undefined} parent */
  constructor(site, self, parent) {
    this.site = site;
    this.self = self;
    /** The call in which this closure was made. */
    this.parent = parent || undefined;
    this.caller = state.current;
    this.below = state.current;
    /** @type {any} */
    this.value = undefined;
    this.returned = false;
    /** @type {any} The listener's own. */
    this.note = undefined;
  }

  /** @param {number} branch The line times 1,000, plus the column. */
  set branch(branch) {
    state.steps++;
    const { watches } = this.site;
    for (let at = 0; at < watches.length; at++) {
      const { first, last, index } = watches[at];
      if (branch >= first * 1000 && branch < (last + 1) * 1000) state.listener.reach?.(this, index, branch);
    }
  }

  /** @param {unknown} value */
  set result(value) {
    this.value = value;
    this.returned = true;
  }

  /** @param {unknown} value */
  set thrown(value) {
    state.thrown = value;
  }

  /** @param {unknown} _ */
  set paused(_) {
    if (state.current === this) state.current = this.below;
    state.listener.pause?.(this);
  }

  /** @param {unknown} _ */
  set resumed(_) {
    if (state.current === this) return;
    this.below = state.current;
    state.current = this;
    tidySoon();
  }

  /** @param {unknown} _ */
  set left(_) {
    if (state.current === this) state.current = this.below;
    state.listener.leave?.(this);
  }
}

/** @param {Module} module */
function finishLoading(module) {
  module.loading = false;
  state.loading.delete(module);
  state.listener.loaded?.(module);
}

const runtime = {
  /** @param {string} id @param {any} self @param {ArrayLike<any>} args @param {Frame | false} [parent] */
  enter(id, self, args, parent) {
    const frame = new Frame(site(id), self, parent);
    const { omitted } = frame.site;
    while (omitted.length) /** @type {any[]} */ (args)[omitted.pop()] = undefined;
    state.listener.enter?.(frame, args);
    tidySoon();
    return (state.current = frame);
  },

  /** @param {string} id @param {number} index */
  omit(id, index) {
    site(id).omitted.push(index);
  },

  /** @param {string} path @param {Bindings} bindings @param {1} [inWrapper] */
  load(path, bindings, inWrapper) {
    const file = decodeURIComponent(path);
    if (!inWrapper) {
      const module = { file, scopes: [], loading: true };
      state.modules.set(file, module);
      state.loading.add(module);
      tidySoon();
    }
    state.modules.get(file)?.scopes.push(bindings);
    for (const name of bindings.private) state.privateNames.add(name);
  },

  /** @param {string} path */
  loaded(path) {
    const module = state.modules.get(decodeURIComponent(path));
    if (module) finishLoading(module);
  },
};

/** @param {object} global */
function expose(global) {
  Object.defineProperty(global, "__alma", { value: runtime, configurable: true, writable: true });
}

/** @param {Watch[]} watch @param {Listener} listener */
function install(watch, listener) {
  Object.assign(state, { watch, listener });
  expose(globalThis);
}

module.exports = { Frame, Site, expose, install, siteOf, state };
