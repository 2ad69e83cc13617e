//! The steps in which a driver records and serves.

use anyhow::Result;
use serde::Serialize;

use super::batch::{CallBatch, CallReply};
use super::recording::{Driver, RecordRequest, Recording, Span, read_recordings};
use crate::domain::text::quote;
use crate::domain::{FileContent, Patch};
use crate::execute::request::RunRequest;
use crate::execute::runner::{BuiltTree, Runner};
use crate::languages::{FileRole, PathKind, Stack};
use crate::project::Project;
use crate::sandbox::Step;

/// A batch that takes longer is cut short, and its last calls go unanswered.
const BATCH_SECONDS: u64 = 120;

/// Whether the file is the project's own source, in a language that has a driver.
pub fn is_recordable(path: &str, source: &str) -> bool {
    let has_driver = Stack::of(path).is_some_and(|stack| stack.toolchain().records_calls());

    has_driver && !PathKind::Declarations.matches(path) && FileRole::of(path, source) == FileRole::Product
}

/// Copies of the files whose driver needs hooks in their source.
pub fn hooks<'a>(sources: impl Iterator<Item = (&'a str, &'a str)>) -> Patch {
    let hooked = sources
        .filter_map(|(path, source)| Some((path, Stack::of(path)?.toolchain().instrument(path, source)?)));
    hooked.map(|(path, source)| (path.to_owned(), Some(FileContent::plain(source)))).collect()
}

/// Runs the parts of the tests side by side, with the recorders on.
pub fn record(
    runner: &Runner,
    built: &BuiltTree,
    project: &Project,
    parts: &[RunRequest<'_>],
    hooks: &Patch,
    request: &RecordRequest,
) -> Result<Vec<Recording>> {
    let hooked = runner.patched(built, hooks)?;
    if !hooks.is_empty() {
        // The tests may load what the build makes of the source. If it refuses the hooks, they may not.
        drop(runner.compile(&hooked, project)?);
    }
    let run = &|tests: &RunRequest<'_>| -> Result<_> {
        let mut step = tests.step();
        step.inputs.insert("probe/calls.json".into(), serde_json::to_vec(request)?);
        Ok(runner.sample(&hooked, &step)?.reports)
    };
    let reports: Result<Vec<_>> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(parts.iter().map(|tests| scope.spawn(move || run(tests))));
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    Ok(read_recordings(&reports?.into_iter().flatten().collect()))
}

/// Starts a driver's server in the tests' environment, but without their services. It reads `settings` and
/// the requests, and writes a line of `replies.ndjson` for each.
pub fn serve_step(
    project: &Project,
    driver: &Driver,
    seed: u32,
    mut settings: serde_json::Value,
    requests: &[impl Serialize],
) -> Result<Step> {
    (settings["contexts"], settings["seed"]) = (driver.contexts.clone().into(), seed.into());
    let mut lines = Vec::new();
    for request in requests {
        serde_json::to_writer(&mut lines, request)?;
        lines.push(b'\n');
    }
    let words: Vec<String> =
        [&driver.folder].into_iter().chain(&driver.command).map(|it| quote(it)).collect();
    let mut step = RunRequest::tests(project).step();
    step.command = format!("exec sh \"$ALMA_IN/serve.sh\" {seed} {}", words.join(" "));
    step.inputs.extend([
        ("serve.sh".into(), include_bytes!("serve.sh").into()),
        ("batch.json".into(), settings.to_string().into()),
        ("requests.ndjson".into(), lines),
    ]);
    step.services.clear();
    step.limits.seconds = step.limits.seconds.min(BATCH_SECONDS);
    Ok(step)
}

/// Makes a batch of calls on a tree that has its [`hooks`]. `edited` are the paths of the changed source files.
pub fn serve(
    runner: &Runner,
    hooked: &BuiltTree,
    project: &Project,
    driver: &Driver,
    (watch, edited): (&[Span], &[String]),
    batch: &CallBatch<'_>,
) -> Result<Vec<CallReply>> {
    let settings = serde_json::json!({ "watch": watch, "edited": edited, "seconds": batch.seconds });
    let step = serve_step(project, driver, batch.seed, settings, &batch.requests)?;
    Ok(batch.replies(&runner.sample(hooked, &step)?.reports))
}
