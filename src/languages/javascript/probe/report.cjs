// What the probes share: where things are, and a way to report that tests cannot mock.
"use strict";
const { appendFileSync, existsSync, readFileSync, realpathSync } = require("fs");
const { join, relative } = require("path");
const { fileURLToPath } = require("url");

const { ALMA_OUT: OUT, ALMA_PROBE: PROBE } = process.env;
const REPO = realpathSync(process.env.ALMA_REPO);
const request = join(PROBE, "lines.json");
const stringify = JSON.stringify;
/** What a runner in this process is doing. @type {{file?: string, hasReported?: boolean}} */
const running = {};

/** @param {string} folder @param {object} record */
function add(folder, record) {
  appendFileSync(join(OUT, folder, "node.ndjson"), `${stringify(record)}\n`);
}

/** The path in the checkout of a file name or URL, unless it lies outside or is a dependency.
 * @param {string | undefined} name @returns {string | undefined} */
function ownPath(name) {
  const file = name?.startsWith("file:///") ? fileURLToPath(name) : name;
  if (!file?.startsWith("/")) return undefined;
  const path = relative(REPO, file.replace(/\?.*/, ""));
  return path.startsWith("../") || /(^|\/)node_modules\//.test(path) ? undefined : path;
}

/** @param {string | undefined} file @param {string[]} titles @param {string} status @param {unknown} [error] */
function addTest(file, titles, status, error) {
  const id = `${ownPath(file) ?? ""}::${titles.join(" > ")}`;
  running.hasReported = true;
  add("tests", { id, status, message: String(error ?? "").slice(0, 2000) });
}

/** @typedef {{path: string, start: [number, number], end: [number, number], callee: string, is_global: boolean}} Expression */
/** @type {{files: string[], without: string[], expressions: Expression[], test_files: string[]} | undefined} */
const lines = existsSync(request) ? JSON.parse(readFileSync(request, "utf8")) : undefined;

/** @type {{skipped_files: string[], wanted_files: string[]} | undefined} */
const selection = existsSync(join(PROBE, "skip.json")) ? JSON.parse(readFileSync(join(PROBE, "skip.json"), "utf8")) : undefined;

/** Whether the lines of a test must not count. An id that differs from run to run is known by its start.
 * @param {string} name the test's own, without its file and suites @param {string} [file] */
function isLeftOut(name, file = "") {
  return (lines?.without ?? []).some((id) => {
    const [start, rest] = id.split("…");
    const own = start.split(/::| > /).pop() ?? "";
    return id.startsWith(file) && (rest === undefined ? start.endsWith(`::${name}`) || start.endsWith(` > ${name}`) : name.startsWith(own));
  });
}

module.exports = { OUT, REPO, add, addTest, isLeftOut, lines, ownPath, running, selection };
