//! Makes the same calls on the base and on the change.

use anyhow::Result;

use crate::execute::calls::{Call, CallBatch, CallReply, CallRequest};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TreeSide {
    Base,
    Change,
}

/// Calls that are made one after another, starting from freshly imported modules.
#[derive(Debug, Clone, Default)]
pub struct CallSequence {
    pub calls: Vec<Call>,
    pub again: RepeatedCalls,
}

/// Which calls are made a second time, after their result was changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RepeatedCalls {
    #[default]
    None,
    Last,
    All,
}

#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub serve: &'a (dyn Fn(TreeSide, &CallBatch<'_>) -> Result<Vec<CallReply>> + Sync),
    pub seed: u32,
    /// For one call.
    pub seconds: f64,
    pub show: bool,
}

impl Trees<'_> {
    /// The replies to each sequence.
    pub fn run(&self, side: TreeSide, sequences: &[CallSequence]) -> Result<Vec<Vec<CallReply>>> {
        let mut requests = Vec::new();
        for CallSequence { calls, again } in sequences {
            requests.extend(calls.iter().enumerate().map(|(index, call)| CallRequest {
                call,
                fresh: index == 0,
                again: *again == RepeatedCalls::All
                    || *again == RepeatedCalls::Last && index + 1 == calls.len(),
                show: self.show,
            }));
        }
        let batch = CallBatch { requests, seed: self.seed, seconds: self.seconds };
        let mut replies =
            if batch.requests.is_empty() { Vec::new() } else { (self.serve)(side, &batch)? }.into_iter();
        Ok(sequences.iter().map(|it| replies.by_ref().take(it.calls.len()).collect()).collect())
    }

    /// For each call of each sequence, the base's reply and the change's.
    pub fn run_both(&self, sequences: &[CallSequence]) -> Result<Vec<Vec<(CallReply, CallReply)>>> {
        let (before, after) = std::thread::scope(|scope| {
            let before = scope.spawn(|| self.run(TreeSide::Base, sequences));
            let after = self.run(TreeSide::Change, sequences);
            (before.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), after)
        });
        Ok(before?.into_iter().zip(after?).map(|(old, new)| old.into_iter().zip(new).collect()).collect())
    }

    /// The same, with other random numbers and another order of sets.
    pub fn reseeded(&self, attempt: u32) -> Self {
        Self { seed: self.seed + attempt, ..*self }
    }
}
