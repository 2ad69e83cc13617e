//! Picks the rival that is worth confirming. It proves nothing, so it can afford to be hasty.

use super::{Hypothesis, Scale, Series};

const MIN_ROUNDS: usize = 3;
const MAX_ROUNDS: usize = 14;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RaceStatus {
    Running,
    /// It does not beat the champion.
    NoGain,
    /// Another rival is clearly better.
    Behind,
    /// A gate refused it on the way.
    Withdrawn,
}

/// Each round samples the champion and every rival that is still running, on one seed.
pub struct Race {
    scale: Scale,
    champion: Vec<f64>,
    rivals: Vec<(Vec<f64>, RaceStatus)>,
}

impl Race {
    pub fn new(scale: Scale, rivals: usize) -> Self {
        Self { scale, champion: Vec::new(), rivals: vec![(Vec::new(), RaceStatus::Running); rivals] }
    }

    pub fn running(&self) -> Vec<usize> {
        (0..self.rivals.len()).filter(|&rival| self.place(rival) == RaceStatus::Running).collect()
    }

    pub fn place(&self, rival: usize) -> RaceStatus {
        self.rivals[rival].1
    }

    pub fn withdraw(&mut self, rival: usize) {
        self.rivals[rival].1 = RaceStatus::Withdrawn;
    }

    /// A rival against the champion.
    pub fn series(&self, rival: usize) -> Series {
        self.paired(&self.champion, rival)
    }

    fn paired(&self, against: &[f64], rival: usize) -> Series {
        let mut series = Series::new(self.scale);
        against.iter().zip(&self.rivals[rival].0).for_each(|(&before, &after)| series.push(before, after));
        series
    }

    /// The running rival with the best gain. The earliest wins a tie.
    pub fn leader(&self) -> Option<usize> {
        let gain = |&rival: &usize| self.series(rival).gain();
        self.running().into_iter().rev().max_by(|a, b| gain(a).total_cmp(&gain(b)))
    }

    /// `rivals` holds a value for each that is running.
    pub fn record(&mut self, champion: f64, rivals: &[(usize, f64)]) {
        self.champion.push(champion);
        let loses = |series: Series| series.answers(Hypothesis::Gain) && series.disappoints(Hypothesis::Gain);
        for &(rival, value) in rivals {
            self.rivals[rival].0.push(value);
            if loses(self.series(rival)) {
                self.rivals[rival].1 = RaceStatus::NoGain;
            }
        }
        // A rival that is behind stays in until the leader looks sound, in case the leader is dropped.
        let Some(leader) = self.leader().filter(|&leader| self.series(leader).gain() >= self.scale.least)
        else {
            return;
        };
        for rival in self.running() {
            if rival != leader && loses(self.paired(&self.rivals[leader].0, rival)) {
                self.rivals[rival].1 = RaceStatus::Behind;
            }
        }
    }

    pub fn is_over(&self) -> bool {
        let (running, rounds) = (self.running().len(), self.champion.len());
        running == 0 || (running == 1 && rounds >= MIN_ROUNDS) || rounds >= MAX_ROUNDS
    }
}
