//! Chooses a round's plans: the user's first, then each proposer's in turn, no two of one family.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::round::RoundContext;
use super::{review, stop};
use crate::domain::{Attempt, AttemptOutcome, Problem, ProposerKind};
use crate::learn::LESSON_GATE;
use crate::propose::{ModelSession, Plan};

#[derive(Default, Serialize, Deserialize)]
pub struct PlanSelection {
    pub plans: Vec<Plan>,
    /// Plans that the critic vetoed, and proposers that could not plan.
    pub refused: Vec<Attempt>,
}

pub fn choose(field: &RoundContext<'_>) -> Result<PlanSelection> {
    let mut lineup = PlanSelection::default();
    let (route, room) = (&field.task.route, field.context.config.budget.candidates);
    for (index, level) in route.iter().enumerate() {
        let mut offers = level
            .iter()
            .map(|kind| offer(field, *kind, room, &mut lineup.refused))
            .collect::<Result<Vec<_>>>()?;
        // What the user asked for does not wait for its proposer's level, which may never be reached.
        for kind in route[index + 1..].concat() {
            let ideas = field.brief.ideas.len();
            let is_taken = offers.iter().flatten().any(|plan| plan.requested && plan.proposer.is_paid());
            if kind == ProposerKind::Patch || (kind.is_paid() && ideas > 0 && !is_taken) {
                let plans = offer(field, kind, ideas, &mut lineup.refused)?;
                offers.push(plans.into_iter().filter(|plan| plan.requested).collect());
            }
        }
        for mut plan in in_turn(offers) {
            let is_full = lineup.plans.len() >= room;
            if !plan.requested && (is_full || lineup.plans.iter().any(|chosen| chosen.family == plan.family))
            {
                continue;
            }
            let objection =
                field.context.advisor.objection_to_family(plan.proposer, &plan.family, &field.task.goal.slug);
            if let Some(objection) = objection.filter(|_| !plan.requested) {
                let vetoed = field.attempt(
                    &plan,
                    AttemptOutcome::Rejected,
                    format!("the critic vetoed it: {objection}"),
                );
                lineup.refused.push(Attempt { gate: Some(LESSON_GATE.into()), ..vetoed });
                continue;
            }
            match review::veto(&field.source, &field.brief, &plan) {
                Some(veto) => lineup.refused.push(field.attempt(
                    &plan,
                    AttemptOutcome::Rejected,
                    format!("the critic vetoed it: {veto}"),
                )),
                None => {
                    plan.advice.extend(review::advice(&field.brief, &plan));
                    lineup.plans.push(plan);
                }
            }
        }
        if let Some(model) = field.context.model {
            for (plan, veto) in ModelSession::at(model, &field.source).review_plans(
                &field.source,
                &field.brief_for(ProposerKind::Model),
                &mut lineup.plans,
            )? {
                lineup.refused.push(field.attempt(
                    &plan,
                    AttemptOutcome::Rejected,
                    format!("the critic vetoed it: {veto}"),
                ));
            }
        }
        if !lineup.plans.is_empty() {
            break;
        }
    }
    Ok(lineup)
}

fn offer(
    field: &RoundContext<'_>,
    kind: ProposerKind,
    most: usize,
    refused: &mut Vec<Attempt>,
) -> Result<Vec<Plan>> {
    let unable = stop::is_benched(field.brief.attempts, kind)
        || field.standing.guidance.excludes(kind)
        || (kind.is_paid() && field.source.meter.is_spent(field.context.config));
    let Some(proposer) = field.context.proposer(kind).filter(|_| !unable) else { return Ok(Vec::new()) };
    proposer.plan(&field.source, &field.brief_for(kind), most).or_else(|error| {
        if Problem::is_interruption(&error) {
            return Err(error);
        }
        let plan = Plan::new(kind, format!("{kind}'s plans for round {}", field.brief.round), "planning", "");
        refused.push(field.attempt(&plan, AttemptOutcome::Failed, format!("{error:#}")));
        Ok(Vec::new())
    })
}

fn in_turn(offers: Vec<Vec<Plan>>) -> Vec<Plan> {
    let mut ranked: Vec<(usize, Plan)> =
        offers.into_iter().flat_map(|plans| plans.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, plan)| if plan.requested { 0 } else { rank + 1 });
    ranked.into_iter().map(|(_, plan)| plan).collect()
}
