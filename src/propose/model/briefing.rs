//! A brief in words, and the code that goes with it.

use super::prompt_builder::{Excerpt, PromptBuilder, fenced, function_at, sources, uses};
use crate::config::{Better, Metric};
use crate::domain::{Attempt, AttemptOutcome, Finding, Objective, text};
use crate::execute::HotFunction;
use crate::languages;
use crate::languages::toolchain::Folder;
use crate::propose::{Brief, Plan, ProposerContext};

pub const RULES: &str = "Keep the change small and in the repository's style. Keep behaviour, output and public signatures as they are, unless the goal is to change them. \
Do not edit existing tests, benchmarks or their settings; new test files are welcome. Add no dependency and no use of the network, processes or environment. \
Every changed line must be run by a test or the benchmark.";

const GUIDANCE: [&str; 4] = ["agents.md", "contributing", "architecture.md", "claude.md"];
const MAX_HOT: usize = 8;

pub fn goal_in_words(brief: &Brief<'_>) -> String {
    let objective = match (&brief.goal.objective, brief.benchmark) {
        (_, Some(benchmark)) => {
            let direction = if benchmark.better == Better::Lower { "Lower" } else { "Raise" };
            let metric = if benchmark.metric == Metric::Output {
                "last printed number".into()
            } else {
                benchmark.metric.to_string()
            };
            format!(
                "{direction} the {metric} of the benchmark `{}`, which runs: {}\nIt gets fresh inputs each time, so a gain must hold in general.",
                benchmark.name, benchmark.run
            )
        }
        (Objective::Findings { dimension, .. }, _) if brief.findings.iter().any(Finding::is_by_model) => {
            format!(
                "Fix the {dimension} findings that are listed, and add a new test file with a test that fails without the fix."
            )
        }
        (Objective::Growth { .. }, _) => {
"Make the time of the call in the finding grow only as its input does, on that input and on any other. \
             Results must stay the same at every size, so no limit on length, and short inputs must get no slower."
.into()
}
(Objective::Coupling { path }, _) => format!(
            "Make {path} import fewer of the repository's other modules. Hiding an import does not count."
        ),
        (Objective::Clarity { path }, _) => format!(
            "Make {path} easier to read: less nesting and fewer branches in its most complex functions."
        ),
        (Objective::Coverage { path }, _) => {
            format!(
                "Add a new test file that runs the parts of {path} that no test runs. Assert exact results: a test counts only if it fails when that code is broken."
            )
        }
        (Objective::Findings { dimension, .. }, _) => {
            format!("Fix the {dimension} findings that are listed. Silencing one does not count.")
        }
        (Objective::Benchmark { name }, None) => format!("Improve the benchmark `{name}`."),
    };
    match brief.goal.scope.as_slice() {
        [] => objective,
        scope => format!("{objective}\nChange only files that match: {}", text::some_of(scope, 20)),
    }
}

pub fn plan_in_words(plan: &Plan) -> String {
    let advice = plan.advice.iter().map(|advice| format!("\nThe architect's advice: {advice}"));
    format!(
        "The hypothesis: {}{}",
        plan.recipe.as_str().unwrap_or(&plan.hypothesis),
        advice.collect::<String>()
    )
}

/// Adds all that bears on the brief. `first` are files that must be shown before any other.
pub fn about<'a>(
    mut builder: PromptBuilder<'a>,
    source: &ProposerContext<'_>,
    brief: &Brief<'_>,
    first: &[String],
) -> PromptBuilder<'a> {
    let session = builder.session;
    let hot: Vec<&HotFunction> =
        brief.profile.iter().filter(|function| session.may_see(&function.path)).take(MAX_HOT).collect();
    let findings: Vec<&Finding> =
        brief.findings.iter().filter(|finding| session.may_see(&finding.path)).collect();
    let module = match &brief.goal.objective {
        Objective::Coupling { path } | Objective::Clarity { path } | Objective::Coverage { path } => {
            Some(path.as_str())
        }
        _ => None,
    };
    let share = |function: &&HotFunction| {
        format!(
            "- {} ({}:{}): {:.0}% itself, {:.0}% with what it calls",
            function.name,
            function.path,
            function.first_line,
            function.own * 100.0,
            function.cumulative * 100.0
        )
    };
    builder.text("Where the time goes", 0.1, hot.iter().map(share));
    builder.text(
        "Findings",
        0.2,
        findings.iter().map(|finding| {
            format!("- {}:{} ({}): {}", finding.path, finding.line, finding.rule, finding.message)
        }),
    );

    let benchmark: Vec<String> = brief
        .benchmark
        .iter()
        .flat_map(|benchmark| Folder::at(source.files, &benchmark.project).named_in(&benchmark.run))
        .collect();
    let mut spots: Vec<Excerpt> = hot
        .iter()
        .filter(|function| source.may_edit(brief.goal, &function.path))
        .map(|function| Excerpt::at(&function.path, function.first_line))
        .collect();
    spots.extend(findings.iter().map(|finding| Excerpt::at(&finding.path, finding.line)));
    spots.sort_by_key(|spot| !first.contains(&spot.path));
    let mut files: Vec<&str> = first
        .iter()
        .map(String::as_str)
        .chain(module)
        .filter(|path| spots.iter().all(|spot| spot.path != *path))
        .collect();
    if spots.is_empty() && files.is_empty() {
        // With no profile, the files that the benchmark names are the best guess.
        let script: String = benchmark.iter().filter_map(|path| session.read(path)).collect();
        files = sources(session)
            .filter(|path| path.starts_with(&brief.goal.project) && source.may_edit(brief.goal, path))
            .collect();
        files.sort_by_key(|path| !script.contains(stem(path)));
    }
    let (planned, others): (Vec<Excerpt>, Vec<Excerpt>) =
        spots.into_iter().partition(|spot| first.contains(&spot.path));
    builder.code(
        "The code",
        0.6,
        planned.into_iter().chain(files.into_iter().map(Excerpt::file)).chain(others),
    );

    builder.text(
        "Earlier attempts, the latest first",
        0.3,
        brief.attempts.iter().rev().enumerate().map(|(age, attempt)| session.output(&recalled(attempt, age))),
    );
    builder.text(
        "Lessons from this repository",
        0.2,
        brief.lessons.iter().map(|lesson| format!("- {}", session.output(lesson))),
    );
    builder.code("The benchmark", 0.25, benchmark.into_iter().map(Excerpt::file));
    builder.code(
        "The repository's guidance",
        0.3,
        guidance(source, &brief.goal.project).into_iter().map(Excerpt::file),
    );

    let enclosing: Vec<String> = findings
        .iter()
        .take(MAX_HOT)
        .filter_map(|finding| function_at(session, &finding.path, finding.line))
        .collect();
    let bare =
        |function: &&'_ HotFunction| function.name.rsplit(['.', ':']).next().unwrap_or_default().to_owned();
    let names: Vec<String> = hot
        .iter()
        .take(3)
        .map(bare)
        .chain(enclosing)
        .chain(module.into_iter().chain(first.iter().map(String::as_str)).map(|path| stem(path).to_owned()))
        .collect();
    let (callers, mut tests) = uses(session, &names.iter().map(String::as_str).collect::<Vec<_>>());
    if tests.is_empty() {
        // Any test shows how this repository writes them.
        tests.extend(
            sources(session)
                .find(|path| languages::is_test_path(path) && !languages::is_package_file(path))
                .map(|path| Excerpt::at(path, 1)),
        );
    }
    if let Objective::Coupling { path } = &brief.goal.objective {
        let text = session.read(path).unwrap_or_default();
        let named = sources(session).filter(|other| {
            other != path
                && !languages::is_test_path(other)
                && crate::languages::syntax::mentions(&text, stem(other)) > 0
        });
        builder.code("Modules that it names", 0.5, named.map(|other| Excerpt::at(other, 1)));
    }
    builder.code("Its callers", 0.5, callers);
    builder.code("Its tests", 1.0, tests);
    builder
}

/// A module's name: its file's, or for an index file its folder's.
fn stem(path: &str) -> &str {
    let mut parts = path.rsplit_once('.').map_or(path, |(stem, _)| stem).rsplit('/');
    parts.find(|part| !["__init__", "index", "mod"].contains(part)).unwrap_or(path)
}

fn recalled(attempt: &Attempt, age: usize) -> String {
    let shows_patch = age < 3 && attempt.outcome != AttemptOutcome::Won && !attempt.diff.is_empty();
    let patch =
        if shows_patch { format!("\n{}", fenced(&text::clip(&attempt.diff, 900))) } else { String::new() };
    format!(
        "- {} ({}): {}. Result: {}; {}{patch}",
        attempt.name,
        attempt.family,
        attempt.hypothesis,
        attempt.outcome,
        text::clip(&attempt.reason, 300)
    )
}

fn guidance(source: &ProposerContext<'_>, project: &str) -> Vec<String> {
    let rank = |path: &str| {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let known = GUIDANCE.iter().position(|known| name.to_lowercase().starts_with(known));
        known.filter(|_| [project, "", ".github", "docs"].contains(&folder))
    };
    let mut found: Vec<(usize, &str)> =
        source.files.paths().filter_map(|path| Some((rank(path)?, path))).collect();
    found.sort_unstable();
    found.into_iter().map(|(_, path)| path.to_owned()).collect()
}
