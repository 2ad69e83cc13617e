// Keeps costly results on disk for the rest of a batch, in which many threads and processes may want them.
"use strict";
const { createHash } = require("crypto");
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require("fs");
const { tmpdir } = require("os");
const { join } = require("path");

/** @param {string} key @param {() => string} compute @returns {string} */
function remembered(key, compute) {
  const folder = join(tmpdir(), "alma-driver");
  const file = join(folder, createHash("sha256").update(key).digest("hex"));
  if (existsSync(file)) return readFileSync(file, "utf8");
  const result = compute();
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${file}.${process.pid}`, result);
  renameSync(`${file}.${process.pid}`, file);
  return result;
}

module.exports = { remembered };
