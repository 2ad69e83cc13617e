//! Tests whether a severe finding can do harm, in three tries: the code itself, the function around it,
//! and that function's callers.

use super::AuditSource;
use super::rules::checks::{is_constant, is_like};
use super::rules::rule::{self, Rule};
use super::rules::source_file::{self, SourceFile};
use crate::domain::{Conclusion, Diagnosis, Finding};
use crate::languages::syntax::names::Meaning;
use crate::languages::syntax::{self, Node, NodeExt};
use crate::languages::{FileRole, Language};

const OUTSIDE: &str = concat!(
    r"\b(req(uest)?\.\w+|argv|args\(\)|os\.Args|environ|[gG]etenv|process\.env|stdin|FormValue)\b",
    r"|\b(input|open|urlopen|recv|read|read_text|readFileSync|ReadFile)\("
);

/// Where a value comes from.
enum ValueSource {
    Constant,
    Outside,
    /// The function's name, and the parameter's place among those that a caller passes.
    Parameter(String, usize),
    Unknown,
}

pub fn diagnose(source: &AuditSource, finding: &Finding) -> Diagnosis {
    let rule = rule::built_in(&finding.rule);
    let hypothesis = match rule.filter(|rule| rule.spec.needs_input) {
        Some(_) => format!("Text from outside the program can reach this call: {}", finding.message),
        None => format!("This code is live, and does as reported: {}", finding.message),
    };
    let mut evidence = Vec::new();
    let conclusion = conclude(source, finding, rule, &mut evidence).unwrap_or(Conclusion::Inconclusive);
    let introduced =
        source.commit.as_ref().and_then(|at| source.repo.blame(at, &finding.path, finding.line).ok());
    Diagnosis {
        fingerprint: finding.fingerprint.clone(),
        place: format!("{}:{}", finding.path, finding.line),
        hypothesis,
        evidence,
        introduced: introduced
            .map(|(commit, subject)| source_file::presentable(&format!("{} {subject}", commit.short()))),
        conclusion,
    }
}

fn conclude(
    source: &AuditSource,
    finding: &Finding,
    rule: Option<&Rule>,
    evidence: &mut Vec<String>,
) -> Option<Conclusion> {
    let mut say = |sentence: &str| evidence.push(source_file::presentable(sentence));
    let text = source.text(&finding.path).unwrap_or_default();
    let Some(line) = text.lines().nth(finding.line as usize - 1).map(str::trim) else {
        say("The file has no such line.");
        return Some(Conclusion::Disproved);
    };
    let Some(rule) = rule else {
        // The line is not quoted, since another scanner may have found a secret of a kind unknown to alma.
        say(
            "The line is there, but the claim is another scanner's or the repository's own, and alma cannot test it.",
        );
        return None;
    };
    if rule.languages.is_empty() {
        say("It is read straight from the repository's files, and depends on no input.");
        return Some(Conclusion::Confirmed);
    }
    say(&format!("The line reads `{line}`."));
    let origin = SourceFile::with(&finding.path, &text, |parsed| {
        let argument = parsed.match_at(rule, finding.line).and_then(|call| {
            // Go's command comes after the shell and its `-c`.
            let mut arguments = syntax::arguments(&call).into_iter();
            if rule.id == "go/shell-injection" { arguments.next_back() } else { arguments.next() }
        });
        argument.map_or(ValueSource::Unknown, |argument| origin(parsed, &argument))
    })?;
    match origin {
        _ if !rule.spec.needs_input => {
            say("Its names resolve as the rule expects, and the harm depends on nothing else.");
            Some(Conclusion::Confirmed)
        }
        ValueSource::Constant => {
            say("All that it is given is written in the code.");
            Some(Conclusion::Disproved)
        }
        ValueSource::Outside => {
            say("The same function reads that value from outside the program.");
            Some(Conclusion::Confirmed)
        }
        ValueSource::Unknown => {
            say("The value comes from a call or a field that alma cannot follow, and from no parameter.");
            None
        }
        ValueSource::Parameter(function, index) => {
            say(&format!("The value is a parameter of `{function}`."));
            let callers = callers(source, &function, index);
            if let Some((place, _)) =
                callers.iter().find(|(_, origin)| matches!(origin, ValueSource::Outside))
            {
                say(&format!("The call at {place} passes it something read from outside the program."));
                return Some(Conclusion::Confirmed);
            }
            let constant = !callers.is_empty()
                && callers.iter().all(|(_, origin)| matches!(origin, ValueSource::Constant));
            if constant && function.starts_with('_') && !function.starts_with("__") {
                say("It is private, and every call passes a constant.");
                return Some(Conclusion::Disproved);
            }
            say("No call in the repository is seen to pass it outside data, but other callers may.");
            None
        }
    }
}

fn origin<'t>(parsed: &SourceFile<'t>, value: &Node<'t>) -> ValueSource {
    if is_constant(&parsed.names, value) && !value.code().starts_with(char::is_uppercase) {
        return ValueSource::Constant;
    }
    let (mut sources, mut found) = (vec![value.clone()], ValueSource::Unknown);
    for _ in 0..4 {
        let reads = |part: Node<'t>| match syntax::callee(&part) {
            Some(callee) => is_like(&format!("{}(", callee.code()), OUTSIDE),
            None => syntax::member(&part).is_some() && is_like(part.code(), OUTSIDE),
        };
        if sources.iter().flat_map(Node::dfs).take(400).any(reads) {
            return ValueSource::Outside;
        }
        let names: Vec<_> = sources.drain(..).flat_map(|it| it.dfs().collect::<Vec<_>>()).take(400).collect();
        for binding in names
            .iter()
            .filter(|it| it.kind_name() == "identifier")
            .flat_map(|it| parsed.names.of_variable(it))
        {
            match &binding.meaning {
                Meaning::Value(value) => sources.push(value.clone()),
                Meaning::Parameter(_) => found = parameter(&binding.name).unwrap_or(found),
                _ => {}
            }
        }
    }
    found
}

fn parameter(name: &Node<'_>) -> Option<ValueSource> {
    let function = name.function()?;
    let passed =
        function.field("parameters")?.parts().into_iter().filter(|it| !matches!(it.code(), "self" | "cls"));
    let index = passed.into_iter().position(|it| it.range().contains(&name.range().start))?;
    Some(ValueSource::Parameter(function.field("name")?.code().to_owned(), index))
}

/// Each use of a function's name outside tests, with where the argument at `index` comes from.
fn callers(source: &AuditSource, function: &str, index: usize) -> Vec<(String, ValueSource)> {
    let mut callers = Vec::new();
    for path in source
        .paths()
        .filter(|path| Language::of(path).is_some() && FileRole::of(path, "") == FileRole::Product)
    {
        let Some(text) = source.text(path).filter(|text| syntax::mentions(text, function) > 0) else {
            continue;
        };
        SourceFile::with(path, &text, |parsed| {
            let root = &parsed.outline[0].node;
            for name in root.dfs().filter(|it| it.is_leaf() && it.code() == function) {
                let outers: Vec<_> = name.ancestors().take(3).collect();
                if outers
                    .first()
                    .is_some_and(|it| syntax::is_function(it.kind_name()) || it.kind_name() == "dotted_name")
                {
                    continue;
                }
                let call = outers.iter().find(|it| {
                    syntax::callee(it).is_some_and(|callee| callee.range().end == name.range().end)
                });
                let argument = call.and_then(|call| syntax::arguments(call).into_iter().nth(index));
                let place = format!("{path}:{}", name.start_pos().line() + 1);
                callers.push((
                    place,
                    argument.map_or(ValueSource::Unknown, |argument| origin(parsed, &argument)),
                ));
            }
        });
    }
    callers
}
