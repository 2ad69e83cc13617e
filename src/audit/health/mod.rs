//! A repository's health, now and over time.

pub mod history;
pub mod scores;
pub mod survey;
