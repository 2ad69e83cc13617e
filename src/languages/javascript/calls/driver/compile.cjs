// Compiles TypeScript, JSX or ES modules with whichever compiler the project has installed.
"use strict";
const { existsSync, readFileSync, realpathSync } = require("fs");
const Module = require("module");
const { delimiter, dirname, extname, join } = require("path");
const { pathToFileURL } = require("url");
const { remembered } = require("./remember.cjs");
const { compilerOptions } = require("./resolve.cjs");

/** @typedef {{file: string, source: string, format: "cjs" | "esm", options: Record<string, any>}} Job */

/** Packages that bring a compiler with them, which pnpm does not put where the project can see it. */
const BRINGERS = [[], ["vite"], ["vitest", "vite"], ["tsx"], ["tsup"], ["jest", "@jest/core", "jest-config"]];
const KEPT_OPTIONS = /^(experimentalDecorators|useDefineForClassFields|jsx\w*|target|esModuleInterop)$/;

/** @returns {string[]} Those that a project may run without having installed them itself. */
function programs() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ["vitest", "tsx", "tsc"].flatMap((program) => folders.map((folder) => join(folder, program)));
  return paths.filter(existsSync).map((path) => realpathSync(path));
}

/** @param {string} name @param {string} file @returns {any} */
function installed(name, file) {
  const find = (/** @type {string} */ from, /** @type {string} */ name) => Module.createRequire(from).resolve(name);
  for (const [from, ...bringers] of [...BRINGERS.map((it) => [file, ...it]), ...programs().map((it) => [it])]) {
    try {
      return require(find(bringers.map((it) => `${it}/package.json`).reduce(find, from), name));
    } catch {
      // It may be elsewhere.
    }
  }
  return undefined;
}

/** In order of speed. Each gives nothing if the project lacks it.
 * @type {((job: Job) => string | undefined)[]} */
const COMPILERS = [
  ({ file, source, format, options }) =>
    installed("esbuild", file)?.transformSync(source, {
      loader: /ts$/.test(file) ? "ts" : extname(file) === ".tsx" ? "tsx" : "jsx",
      format,
      sourcemap: "inline",
      sourcefile: file,
      target: `node${process.versions.node}`,
      tsconfigRaw: { compilerOptions: options },
    }).code,
  ({ file, source, format, options }) =>
    installed("typescript", file)?.transpileModule?.(source, {
      // The ending would overrule the format.
      fileName: file.replace(/\.[cm]([jt]s)$/, ".$1"),
      compilerOptions: {
        esModuleInterop: true,
        useDefineForClassFields: /^es(next|202[2-9])$/i.test(options.target),
        ...options,
        jsx: options.jsx?.startsWith("react-jsx") ? "react-jsx" : "react",
        inlineSourceMap: true,
        target: "es2022",
        module: format === "cjs" ? "commonjs" : "esnext",
      },
    }).outputText,
  ({ file, source, format }) =>
    installed("@babel/core", file)?.transformSync(source, {
      filename: file,
      envName: "test",
      sourceMaps: "inline",
      caller: { name: "alma", supportsStaticESM: format === "esm" },
    })?.code,
  ({ file, source, format }) =>
    format === "esm" ? installed("rolldown/experimental", file)?.transformSync(file, source).code : undefined,
  ({ source, format }) => (format === "esm" ? Module.stripTypeScriptTypes?.(source) : undefined),
];

/** @param {Job} job @returns {string} */
function run(job) {
  let failure = new Error(`the project has no compiler for ${job.file}`);
  for (const compiler of COMPILERS) {
    try {
      const code = compiler(job);
      if (code !== undefined) return code;
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

/** @param {string} file @param {Job["format"]} format @returns {string} */
function compile(file, format) {
  let source = readFileSync(file, "utf8");
  if (format === "cjs") {
    const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file), env: {} };
    source = source.replace(/\bimport\.meta\b(?=\??\.)/g, () => `Object(${JSON.stringify(meta)})`);
  }
  const options = Object.fromEntries(Object.entries(compilerOptions(file)).filter(([key]) => KEPT_OPTIONS.test(key)));
  const job = { file, source, format, options };
  return remembered(JSON.stringify(job), () => run(job));
}

module.exports = { compile };
