// Which fields of the project's objects its users know of.
//
// JavaScript seldom marks a field as private, and a refactor is free to store things in another way.
// So a field counts only if the tests, the documents or the type declarations name it.
"use strict";
const { readFileSync, readdirSync, statSync } = require("fs");
const { join } = require("path");
const { remembered } = require("./remember.cjs");

const TELLING = /(^|[/._-])(tests?|specs?)[/._-]|\.(mdx?|markdown|snap|d\.[cm]?ts)$/i;
const FIELD = /(?<=\.)[\w$]+|[\w$]+(?=["']?\??:)|(?<=[`"'])[\w$]+(?=[`"'])|(?<=[{,]\s)[\w$]+(?=,|\s\})/g;
const MAX_FILES = 20_000;
const MAX_FILE_SIZE = 500_000;

/** @param {string} repo @returns {string} */
function readFields(repo) {
  const fields = new Set();
  const paths = [""];
  for (const path of paths) {
    const whole = join(repo, path);
    const stats = statSync(whole);
    if (stats.isDirectory() && paths.length < MAX_FILES) {
      const entries = readdirSync(whole, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
      for (const { name } of entries) if (!/^(\.|node_modules$)/.test(name)) paths.push(join(path, name));
    } else if (stats.isFile() && stats.size < MAX_FILE_SIZE && TELLING.test(path)) {
      for (const field of readFileSync(whole, "utf8").match(FIELD) ?? []) fields.add(field);
    }
  }
  return [...fields].join(" ");
}

/** @type {Set<string> | undefined} */
let fields;

/** @param {string} field */
function isKnownField(field) {
  const repo = process.env.ALMA_REPO;
  fields ??= new Set(remembered(`fields of ${repo}`, () => readFields(repo)).split(" "));
  return fields.has(field);
}

module.exports = { isKnownField };
