//! The driver that records the calls of JavaScript and TypeScript tests, and makes them again on any tree.
//!
//! [`instrument`] puts hooks into the source. `driver/record.cjs` listens to them while the tests run, and
//! `driver/serve.cjs` while it answers a batch of calls.

mod bindings;
mod instrument;
mod nodes;
#[cfg(test)]
mod tests;

pub use instrument::instrument;

macro_rules! driver {
    ($($name:literal),+ $(,)?) => { &[$((concat!("node/calls/", $name), include_str!(concat!("driver/", $name)))),+] };
}

/// By their paths under `$ALMA_PROBE`.
pub const FILES: &[(&str, &str)] = driver![
    "answer.cjs",
    "borrowed.cjs",
    "build.cjs",
    "callee.cjs",
    "compile.cjs",
    "copy.cjs",
    "directory.cjs",
    "disturb.cjs",
    "entries.cjs",
    "grow.cjs",
    "hooks.cjs",
    "hot.cjs",
    "import-hooks.mjs",
    "interface.cjs",
    "load.cjs",
    "names.cjs",
    "observe.cjs",
    "program.cjs",
    "record.cjs",
    "recorder.cjs",
    "reflect.cjs",
    "remember.cjs",
    "resolve.cjs",
    "serve.cjs",
    "show.cjs",
    "values.cjs",
    "worker.cjs",
    "world.cjs",
];
