//! Which proposers a run has.

use anyhow::Result;

use super::session::Run;
use crate::domain::{Problem, ProposerKind};
use crate::ecosystem::Project;
use crate::propose::{Patches, Proposer, Rules};

pub fn available(run: &Run<'_>, _project: &Project) -> Result<Vec<Box<dyn Proposer>>> {
    let intent = &run.intent;
    let mut proposers: Vec<Box<dyn Proposer>> = vec![Box::new(Rules)];
    if !intent.patches.is_empty() {
        proposers.push(Box::new(Patches(intent.patches.clone())));
    }

    let is_wanted = |kind: ProposerKind| intent.proposers.is_empty() || intent.proposers.contains(&kind);
    for (kind, flag, given) in [
        (ProposerKind::Patch, "--patch", !intent.patches.is_empty()),
        (ProposerKind::Agent, "--agent", !intent.agents.is_empty()),
    ] {
        if given && !is_wanted(kind) {
            return Err(Problem::input(format!("{flag} is given, but --proposers leaves `{kind}` out"))
                .help(format!("add `{kind}` to --proposers"))
                .into());
        }
    }
    proposers.retain(|proposer| is_wanted(proposer.kind()));
    if let Some(missing) = intent.proposers.first().filter(|_| proposers.is_empty()) {
        let help = match missing {
            ProposerKind::Patch => "pass --patch FILE",
            ProposerKind::Agent => "pass --agent CMD",
            ProposerKind::Model => "set ALMA_MODEL, or pass --model NAME",
            _ => "leave out --proposers",
        };
        return Err(Problem::input(format!("the `{missing}` proposer has nothing to work with"))
            .help(help)
            .into());
    }
    Ok(proposers)
}
