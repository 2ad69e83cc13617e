//! The `model` proposer, and the model's other work: reviews, an audit, diagnoses and a first benchmark.

mod benchmark;
mod briefing;
mod diagnosis;
mod edits;
mod inspection;
mod prompt_builder;
mod reply;
mod review;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

pub use benchmark::{DraftedBenchmark, draft_benchmark};
pub use briefing::{RULES, goal_in_words, plan_in_words};
pub use diagnosis::diagnose;
pub use inspection::inspect;
pub use review::{review_patch, review_plans};
pub use session::ModelSession;

use super::proposer::{Opened, ProposerEntry, ProposerInputs};
use super::{Brief, Draft, Edit, EvidenceKind, Plan, Proposer, ProposerContext, ProposerOptions, wording};
use crate::domain::{Attempt, AttemptOutcome, Finding, Goal, Objective, ProposerKind, Safety, text};
use crate::git::Files;
use crate::llm::Model;
use prompt_builder::PromptBuilder;

/// How often it sets out afresh on one finding or module. Each try also gets its repairs.
const MAX_TRIES: usize = 2;
const MAX_FINDINGS: usize = 5;
/// How alike two hypotheses must be to count as one.
const SAME_IDEA: f64 = 0.9;

const PLANNER: &str = r#"You plan rival changes to a repository. alma will test and measure each.
Give each plan one testable hypothesis and its own family of approach, such as algorithm, data-structure, caching, batching or allocation. Repeat no earlier attempt. With nothing worth trying, give an empty list.
Reply with JSON alone:
{"plans": [{"name": "a few words", "family": "caching", "hypothesis": "one sentence", "paths": ["the files to change"]}]}"#;

pub const ENTRY: ProposerEntry =
    ProposerEntry { kind: ProposerKind::Model, open, version: |options| Model::name_from_env(options.model) };

struct ModelProposer(Arc<Model>);

/// The operator's model, unless the repository forbids it or the run leaves its proposer out.
pub fn connect(options: &ProposerOptions<'_>) -> Result<Option<Arc<Model>>> {
    if !options.wants(ProposerKind::Model) {
        return Ok(None);
    }
    let Some(model) = Model::from_env(options.model)? else { return Ok(None) };
    if options.config.forbid_models.is_whole() {
        tracing::warn!("the model is left out: this repository sets `forbid_models`");
        return Ok(None);
    }
    options.check_price(model.endpoint())?;
    Ok(Some(Arc::new(model)))
}

fn open(inputs: &ProposerInputs<'_>) -> Result<Opened> {
    let proposer = inputs.model.map(|model| Box::new(ModelProposer(Arc::clone(model))) as _);
    Ok(proposer.ok_or_else(|| inputs.help_or_forbidden("set ALMA_MODEL, or pass --model NAME")))
}

#[derive(Deserialize)]
struct Idea {
    #[serde(default)]
    name: String,
    #[serde(default)]
    family: String,
    hypothesis: String,
    #[serde(default)]
    paths: Vec<String>,
}

impl Proposer for ModelProposer {
    fn kind(&self) -> ProposerKind {
        ProposerKind::Model
    }

    fn needs(&self) -> &'static [EvidenceKind] {
        &[EvidenceKind::Profile, EvidenceKind::Coverage]
    }

    fn repeats(&self, plan: &Plan, earlier: &Attempt) -> bool {
        strsim::sorensen_dice(&earlier.hypothesis, &plan.hypothesis) >= SAME_IDEA
    }

    fn fits(&self, _: &Goal) -> bool {
        true
    }

    fn plan(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, most: usize) -> Result<Vec<Plan>> {
        let requested = |idea: &String| Plan {
            requested: true,
            ..Plan::new(ProposerKind::Model, text::clip(idea, 60), "idea", idea)
        };
        let mut plans: Vec<Plan> = brief.ideas.iter().map(requested).collect();
        match &brief.goal.objective {
            Objective::Benchmark { .. } if plans.len() >= most => {}
            Objective::Benchmark { .. } => match self.rivals(source, brief, most - plans.len()) {
                Ok(rivals) => plans.extend(rivals),
                Err(error) if plans.is_empty() => return Err(error),
                Err(error) => tracing::warn!("the model has no plans beside yours: {error:#}"),
            },
            Objective::Findings { .. } | Objective::Growth { .. } => {
                plans.extend(for_findings(source, brief))
            }
            Objective::Coupling { path } | Objective::Clarity { path } | Objective::Coverage { path }
                if plans.is_empty() && !source.config.forbid_models.covers(path) =>
            {
                let family = if matches!(brief.goal.objective, Objective::Coverage { .. }) {
                    "new tests"
                } else {
                    "refactoring"
                };
                plans.extend(next_try(brief, &wording::plain_title(brief.goal), family));
            }
            _ => {}
        }
        Ok(plans)
    }

    fn write(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, plan: &Plan) -> Result<Draft> {
        self.edit(source, brief, plan, None)
    }

    fn repair(
        &self,
        source: &ProposerContext<'_>,
        brief: &Brief<'_>,
        plan: &Plan,
        refused: &Draft,
        failure: &str,
    ) -> Result<Option<Draft>> {
        let Draft::Edit(refused) = refused else { return Ok(None) };
        self.edit(source, brief, plan, Some((refused, failure))).map(Some)
    }
}

impl ModelProposer {
    fn rivals(&self, source: &ProposerContext<'_>, brief: &Brief<'_>, most: usize) -> Result<Vec<Plan>> {
        let session = ModelSession::at(&self.0, source);
        let task = format!(
            "{}\n\n{RULES}\n\nGive up to {}, the most promising first.",
            goal_in_words(brief),
            text::count(most, "plan")
        );
        let prompt =
            |room| briefing::about(PromptBuilder::new(&session, room, &task), source, brief, &[]).finish();
        let ideas: Vec<Idea> = session.ask(PLANNER, prompt, |reply| reply::list(reply, "plans"))?;
        let mut plans: Vec<Plan> = Vec::new();
        for idea in ideas.into_iter().take(most) {
            let family =
                wording::title(&idea.family).map_or_else(|| "rewrite".into(), |family| text::slug(&family));
            let mut name = wording::title(&idea.name).unwrap_or_else(|| family.clone());
            if brief.has_tried(ProposerKind::Model, &name) || plans.iter().any(|plan| plan.name == name) {
                name = format!("{name} (round {}, plan {})", brief.round, plans.len() + 1);
            }
            let hypothesis = wording::sentences(&idea.hypothesis, 400).unwrap_or_else(|| name.clone());
            let paths = idea.paths.iter().filter_map(|path| edits::existing(source.files, path)).collect();
            // Its own words go back to it whole. Only what people read is cleared of figures.
            let recipe = text::clip(&idea.hypothesis, 1000).into();
            plans.push(Plan { paths, recipe, ..Plan::new(ProposerKind::Model, name, family, hypothesis) });
        }
        Ok(plans)
    }

    /// A first draft, or with `refusal` more edits on top of a refused one.
    fn edit(
        &self,
        source: &ProposerContext<'_>,
        brief: &Brief<'_>,
        plan: &Plan,
        refusal: Option<(&Edit, &str)>,
    ) -> Result<Draft> {
        let tree = refusal.map_or(source.tree, |(refused, _)| &refused.tree);
        let files: &Files = &source.repo.files(tree)?;
        let session = ModelSession::at(&self.0, &ProposerContext { files, ..*source });
        let touched: Vec<String> = source.repo.patch_between(source.tree, tree)?.into_keys().collect();
        let diff = source.repo.unified_diff(source.tree, tree)?;
        let findings: Vec<Finding> =
            brief.findings.iter().filter(|finding| plan.is_for(finding)).cloned().collect();
        let brief = &Brief { findings: &findings, ..brief.clone() };

        let repair = if refusal.is_some() {
            "\n\nYour patch was refused. The code shown already has it: give further edits that fix it."
        } else {
            ""
        };
        let task = format!("{}\n\n{}\n\n{RULES}{repair}", goal_in_words(brief), plan_in_words(plan));
        let prompt = |room| {
            let mut builder = PromptBuilder::new(&session, room, &task);
            if let Some((_, failure)) = refusal {
                builder.text("Why your patch was refused", 0.2, [session.output(failure)]);
                builder.text("Your patch", 0.2, [prompt_builder::fenced(&diff)]);
            }
            briefing::about(
                builder,
                &ProposerContext { files, ..*source },
                brief,
                &[&touched[..], &plan.paths].concat(),
            )
            .finish()
        };
        let may_edit =
            |path: &str| source.may_edit(brief.goal, path) && !source.config.forbid_models.covers(path);
        let (patch, said) = session.ask(&edits::instructions(), prompt, |reply| {
            Ok((edits::apply(reply, files, &may_edit)?, reply.to_owned()))
        })?;

        let earlier = refusal.map(|(refused, _)| refused);
        let title = reply::labelled(&said, "title")
            .and_then(wording::title)
            .or_else(|| earlier.map(|edit| edit.title.clone()));
        let why = reply::labelled(&said, "why")
            .and_then(|why| wording::sentences(why, 400))
            .or_else(|| earlier.map(|edit| edit.why.clone()));
        Ok(Draft::Edit(Edit {
            tree: source.repo.patched(tree, &patch)?,
            title: title.unwrap_or_else(|| wording::plain_title(brief.goal)),
            why: why.unwrap_or_else(|| wording::plain_why(patch.keys())),
            safety: Safety::Risky,
        }))
    }
}

/// A plan for each rule and file, of the findings that no rule has fixed.
fn for_findings(source: &ProposerContext<'_>, brief: &Brief<'_>) -> Vec<Plan> {
    // The repository has said no to this one, whoever writes the fix.
    let is_hopeless = |finding: &Finding| {
        let mut refusals = brief.attempts.iter().filter(|attempt| {
            attempt.outcome == AttemptOutcome::Rejected && attempt.proposer == ProposerKind::Rules
        });
        refusals.any(|attempt| attempt.gate.is_none() && attempt.fingerprints.contains(&finding.fingerprint))
    };
    let is_secret = |finding: &Finding| {
        source.files.text(&finding.path).is_none_or(|text| {
            text.lines().nth(finding.line.saturating_sub(1) as usize).is_some_and(crate::audit::holds_secret)
        })
    };
    let mut groups: BTreeMap<(&str, String), Vec<&Finding>> = BTreeMap::new();
    for finding in brief.findings.iter().filter(|finding| {
        !source.config.forbid_models.covers(&finding.path) && !is_hopeless(finding) && !is_secret(finding)
    }) {
        // Each of the model's own needs its own test.
        let place = if finding.is_by_model() {
            format!("{}:{}", finding.path, finding.line)
        } else {
            finding.path.clone()
        };
        groups.entry((&finding.rule, place)).or_default().push(finding);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, findings)| std::cmp::Reverse(findings[0].severity));
    let plan = |((rule, place), findings): ((&str, String), Vec<&Finding>)| {
        let recipe = findings.iter().take(MAX_FINDINGS).map(|finding| finding.fingerprint.as_str()).collect();
        Some(Plan {
            paths: vec![findings[0].path.clone()],
            recipe,
            ..next_try(brief, &format!("fix {rule} in {place}"), rule)?
        })
    };
    groups.into_iter().filter_map(plan).collect()
}

/// A plan that needs no planning, unless it has had its tries.
fn next_try(brief: &Brief<'_>, subject: &str, family: &str) -> Option<Plan> {
    let names = [subject.to_owned()]
        .into_iter()
        .chain((2..=MAX_TRIES).map(|number| format!("{subject} (try {number})")));
    let (earlier, name) = names.enumerate().find(|(_, name)| !brief.has_tried(ProposerKind::Model, name))?;
    let hypothesis = match earlier {
        0 => format!("the smallest edit that will {subject} breaks no test"),
        _ => "an approach unlike the earlier attempts' avoids what they were refused for".to_owned(),
    };
    Some(Plan::new(ProposerKind::Model, name, family, hypothesis))
}
