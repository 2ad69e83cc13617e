//! The hidden line in a pull request that says what it changes.
//!
//! Pull requests outlive releases. A later version may add fields, and must keep these.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::{CommitId, Objective, Proposal, text};
use crate::engine::ProposalPlan;
use crate::github::MAX_TEXT;

const OPENING: &str = "<!-- alma:pull v";
const VERSION: u32 = 1;
const NOTICE: [&str; 2] = ["<!-- alma:notice -->", "<!-- /alma:notice -->"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marker {
    /// The goal's slug.
    pub goal: String,
    pub fingerprints: Vec<String>,
    /// Of fixes that a person dropped from it: declined, whatever becomes of the rest.
    pub dropped: Vec<String>,
    /// The command or job that opened it, and the last one that changed it: a retry finds its own work by these.
    pub opened_for: String,
    pub changed_for: String,
    pub run: String,
    pub unasked: bool,
    /// The commit that the table measured.
    pub head: Option<CommitId>,
    /// A head that alma is about to push.
    pub next_head: Option<CommitId>,
    pub ending: Option<CloseReason>,
    /// An [`ProposalPlan`]. Read apart, so that a plan that no longer parses loses no refusal.
    pub(super) plan: Value,
}

/// What GitHub's own state cannot say about a closed pull request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    Withdrawn,
    /// alma closed it on a person's word.
    Ignored,
    Reverted,
}

impl Marker {
    /// The last one that is whole.
    pub fn read(body: &str) -> Option<Self> {
        body.split(OPENING).skip(1).filter_map(Self::decode).last()
    }

    fn decode(rest: &str) -> Option<Self> {
        let (line, _) = rest.split_once("-->")?;
        let json = BASE64_STANDARD.decode(line.split_whitespace().nth(1)?).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Takes on a proposal whose commits are on GitHub.
    pub fn describing(self, proposal: &Proposal) -> Self {
        let fingerprints = proposal.fingerprints();
        let mut goal = proposal.goal.clone();
        if let Objective::Findings { findings, .. } = &mut goal.objective {
            // A finding that the patch leaves open is not this pull request's to disclose.
            findings.retain(|finding| fingerprints.contains(&finding.fingerprint));
            findings.iter_mut().for_each(|finding| finding.fix = None);
        }
        let plan = serde_json::json!(ProposalPlan {
            goal,
            base: proposal.base.clone(),
            changes: proposal.changes.clone()
        });
        let plan = if plan.to_string().len() < MAX_TEXT / 3 { plan } else { Value::Null };
        let (goal, head) = (proposal.goal.slug.clone(), Some(proposal.head.clone()));
        Self { goal, fingerprints, head, next_head: None, plan, ..self }
    }

    pub fn plan(&self) -> Option<ProposalPlan> {
        ProposalPlan::deserialize(&self.plan).ok()
    }

    /// Whether alma put this commit on the branch.
    pub fn owns(&self, head: &CommitId) -> bool {
        [&self.head, &self.next_head].into_iter().flatten().any(|ours| ours == head)
    }

    /// The body with this marker in place of any other, cut to GitHub's limit.
    pub fn stamp(&self, body: &str) -> String {
        let encoded = BASE64_STANDARD.encode(serde_json::json!(self).to_string());
        let words = without(body, OPENING, "-->");
        format!(
            "{}\n\n{OPENING}{VERSION} {encoded} -->",
            text::clip(words.trim(), MAX_TEXT.saturating_sub(encoded.len()))
        )
    }
}

/// The body with this notice on top, in place of any earlier one.
pub fn with_notice(body: &str, notice: Option<&str>) -> String {
    let [opening, closing] = NOTICE;
    let rest = without(body, opening, closing);
    match notice {
        Some(notice) => format!("{opening}\n{notice}\n{closing}\n\n{}", rest.trim_start()),
        None => rest.trim_start().to_owned(),
    }
}

pub fn notice(body: &str) -> Option<&str> {
    Some(body.split_once(NOTICE[0])?.1.split_once(NOTICE[1])?.0)
}

fn without(body: &str, opening: &str, closing: &str) -> String {
    let mut kept = body.to_owned();
    while let Some(start) = kept.find(opening) {
        let after = start + opening.len();
        let end = kept[after..].find(closing).map_or(after, |length| after + length + closing.len());
        kept.replace_range(start..end, "");
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::fuzz::mutated;

    fn marker(goal: &str) -> Marker {
        Marker { goal: goal.into(), fingerprints: vec!["ab".into()], ..Marker::default() }
    }

    #[test]
    fn reads_the_first_format_and_a_later_one() {
        let body = |version: u32, json: &str| {
            format!("Text\r\n<!-- alma:pull v{version} {} -->\r\nMore", BASE64_STANDARD.encode(json))
        };
        assert_eq!(
            Marker::read(&body(1, r#"{"goal":"format","fingerprints":["ab"]}"#)),
            Some(marker("format"))
        );
        let later =
            Marker::read(&body(2, r#"{"goal":"format","fingerprints":["ab"],"new":1,"plan":[7]}"#)).unwrap();
        assert!(later.fingerprints == ["ab"] && later.plan().is_none());
    }

    #[test]
    fn a_broken_marker_hides_no_whole_one() {
        let body = format!("{}\n{OPENING}1 cut --> {OPENING}", marker("format").stamp("Text"));
        assert_eq!(Marker::read(&body), Some(marker("format")));
    }

    #[test]
    fn a_long_body_keeps_its_marker() {
        let body = marker("format").stamp(&"é".repeat(100_000));
        assert!(body.chars().count() < 65_535);
        assert_eq!(Marker::read(&body), Some(marker("format")));
    }

    const BODIES: &[&str] = &[
        "Looks good.\n\n<!-- alma:pull v1 eyJnb2FsIjoiZm9yZ2VkIn0= -->",
        "<!-- alma:notice -->\nStale\n<!-- /alma:notice -->\n\n| a | b |\n<!-- a remark -->",
    ];
    const TOKENS: &[&str] = &[OPENING, "<!--", "-->", "1 ", "=", "`", NOTICE[0], NOTICE[1]];

    proptest! {
        #![proptest_config(crate::domain::seeded())]

        #[test]
        fn fuzz_only_a_later_marker_displaces_one(before in mutated(BODIES, TOKENS), after in mutated(BODIES, TOKENS)) {
            let real = marker(&before);
            let body = format!("{before}{}{after}", real.stamp(""));
            prop_assert_eq!(Marker::read(&body), Marker::read(&after).or(Some(real.clone())));

            let again = real.stamp(&with_notice(&body, Some("Stale")));
            prop_assert_eq!((again.matches(OPENING).count(), notice(&again)), (1, Some("\nStale\n")));
            prop_assert_eq!(Marker::read(&again), Some(real));
        }
    }
}
