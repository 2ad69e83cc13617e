//! The verdict on one change, from samples that nothing was chosen on.

use anyhow::Result;

use super::appraisal::{too_noisy, weaknesses};
use super::baseline::fail_or_flake;
use super::gates::{self, GateFailure};
use super::options::{Purpose, spell_objective};
use super::pairs::Pairs;
use super::stats::{Hypothesis, Scale};
use super::{Authorship, CheckedTree, Verifier, VerifyOptions, bench};
use crate::domain::{Dimension, GateStatus, Objective, Proof, Verdict, text};

impl Verifier {
    /// `entry` was entered under the same terms. Seeds are drawn here, after the patch is fixed.
    pub fn prove(
        &self,
        against: &CheckedTree,
        entry: &CheckedTree,
        options: &VerifyOptions,
    ) -> Result<Proof> {
        let mut proof = Proof {
            verdict: Verdict::Rejected,
            gates: entry.gates.clone(),
            metrics: Vec::new(),
            notes: Vec::new(),
            set_aside: entry.set_aside.clone(),
            toolchain: self.base_build.toolchain.clone(),
            cpu: cpu(),
            flags: self.flags(entry, options),
            log: entry.log.clone(),
        };
        if !proof.set_aside.is_empty() {
            proof.notes.push(format!("{} on the base too", fail_or_flake(proof.set_aside.len())));
        }
        if entry.refusal().is_none() {
            match self.measure(against, entry, options, &mut proof)? {
                Ok(verdict) if proof.failed_gate().is_none() => proof.verdict = verdict,
                Ok(_) => {}
                Err(GateFailure { gate, log }) => {
                    gates::set(&mut proof.gates, gate);
                    proof.log = log;
                }
            }
        }
        gates::complete(&mut proof.gates);
        Ok(proof)
    }

    fn measure(
        &self,
        against: &CheckedTree,
        entry: &CheckedTree,
        options: &VerifyOptions,
        proof: &mut Proof,
    ) -> Result<Result<Verdict, GateFailure>> {
        let config = &self.site.config;
        let sides = [against.snapshot()?, entry.snapshot()?];
        let question =
            if options.purpose == Purpose::Propose { Hypothesis::Gain } else { Hypothesis::Either };
        let goal = match options.benchmark(&config.benchmarks)? {
            Some(benchmark) => {
                match self.take_pairs(sides, benchmark, (bench::scale(benchmark), question), options)? {
                    Ok(pairs) => Some(pairs),
                    Err(refusal) => return Ok(Err(refusal)),
                }
            }
            None => None,
        };
        let tally = self.tally(against, entry, options)?;
        let verdict = decide(goal.as_ref().map(|pairs| pairs.series.verdict()), tally.verdict);

        let mut others = Vec::new();
        let is_goal = |name: &str| goal.as_ref().is_some_and(|pairs| pairs.benchmark.name == name);
        let worth_guarding = verdict == Verdict::Improved || options.purpose == Purpose::Referee;
        for benchmark in
            config.benchmarks.iter().filter(|benchmark| worth_guarding && !is_goal(&benchmark.name))
        {
            let scale = Scale { least: config.proof.guard.0, ..bench::scale(benchmark) };
            match self.take_pairs(sides, benchmark, (scale, Hypothesis::Loss), options)? {
                Ok(pairs) => others.push(pairs),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }

        let all: Vec<&Pairs<'_>> = goal.iter().chain(&others).collect();
        let taken: Vec<&Pairs<'_>> = all.iter().copied().filter(|pairs| pairs.series.pairs() > 0).collect();
        let rows = taken.iter().flat_map(|pairs| [Some(pairs.row()), pairs.memory_row()]);
        proof.metrics.extend(rows.flatten().filter(|row| row.samples > 0));
        let place = if goal.is_some() { proof.metrics.len() } else { 0 };
        proof.metrics.splice(place..place, tally.rows);
        proof.notes.extend(tally.notes);
        if options.purpose == Purpose::Propose
            && matches!(options.objective, Some(Objective::Findings { .. }))
        {
            proof.metrics.extend(self.bearings(against, entry)?);
        }
        if entry.was_exempted && options.purpose == Purpose::Propose {
            proof.notes.push("whether a test runs the lines of a fix that is declared safe".into());
        }

        if !taken.is_empty() {
            let (gate, gaps) =
                gates::output::rule(&taken.iter().map(|pairs| &pairs.output).collect::<Vec<_>>());
            gates::set(&mut proof.gates, gate);
            proof.notes.extend(gaps);
        }
        gates::set(&mut proof.gates, gates::guards::rule(goal.as_ref(), &others, &config.proof));
        proof.notes.extend(goal.iter().flat_map(|pairs| notes_on(pairs, question)));
        if !sides[1].swept.is_empty() {
            let swept = text::some_of(&sides[1].swept, 2);
            proof.notes.push(format!("it was measured without the cache that it leaves behind: {swept}"));
        }
        // A proposal whose guards the deadline cut short is not proved.
        let unguarded =
            proof.gate("guards").is_some_and(|gate| gate.status == GateStatus::Skipped && !gate.idle);
        Ok(Ok(if verdict == Verdict::Improved && unguarded { Verdict::Inconclusive } else { verdict }))
    }

    /// What `alma verify` must be told to judge on the same terms.
    fn flags(&self, entry: &CheckedTree, options: &VerifyOptions) -> Vec<String> {
        let first = self.site.config.benchmarks.first();
        let is_default = |objective: &&Objective| match objective {
            Objective::Benchmark { name } => first.is_some_and(|first| first.name == *name),
            // The repository's linters are run only for that goal.
            Objective::Findings { dimension, .. } => {
                first.is_none() && *dimension != Dimension::Maintainability
            }
            _ => false,
        };
        let mut flags = Vec::new();
        if let Some(objective) = options.objective.as_ref().filter(|objective| !is_default(objective)) {
            flags.extend(["--goal".to_owned(), spell_objective(objective)]);
        }
        match options.origin {
            Authorship::Advised => flags.push("--advisory".into()),
            _ if entry.was_exempted => flags.push("--safe".into()),
            _ => {}
        }
        flags
    }
}

/// A benchmark that moved decides. Otherwise what was counted does, if that moved.
fn decide(timed: Option<Verdict>, counted: Verdict) -> Verdict {
    match timed {
        Some(moved @ (Verdict::Improved | Verdict::Regressed)) => moved,
        Some(still) if counted == Verdict::Unchanged => still,
        _ => counted,
    }
}

fn notes_on(goal: &Pairs<'_>, question: Hypothesis) -> Vec<String> {
    let (benchmark, series) = (goal.benchmark, &goal.series);
    let mut notes = Vec::new();
    if !series.answers(question) {
        notes.push(format!(
            "time ran out after {} of `{}`",
            text::count(2 * series.pairs(), "run"),
            benchmark.name
        ));
    } else if series.verdict() == Verdict::Inconclusive {
        notes.extend(too_noisy(benchmark, series, series.detectable(series.pairs().max(20))));
    }
    if series.pairs() > 0 {
        notes.extend(weaknesses(goal.row().before, &goal.output));
    }
    notes
}

fn cpu() -> String {
    let described = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = described.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let name = model.map_or(std::env::consts::ARCH, |(_, name)| name).split_whitespace().collect::<Vec<_>>();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{}, {}", name.join(" "), text::count(cores, "core"))
}
