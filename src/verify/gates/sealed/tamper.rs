//! Product code that looks at, or reaches into, whatever tests or measures it. This reads the text, so it stops
//! the plain cases and not a determined disguise.

use crate::languages::syntax::CodeSignal;
use crate::languages::{self, Language};
use crate::verify::baseline::seals::Seal;
use crate::verify::change::ChangedTree;
use crate::verify::code;

pub fn fault(change: &ChangedTree<'_>, path: &str, texts: &[String; 2]) -> Option<String> {
    if languages::is_prose(path) {
        return None;
    }
    let [before, after] = texts.each_ref().map(|source| code::bare(path, source));
    if let Some(what) = CodeSignal::TAMPERING.into_iter().find(|sign| sign.is_gained(&before, &after)) {
        return Some(format!("{path} {what}"));
    }
    Language::of(path)?;
    let is_answer = |path: &&str| {
        Language::of(path).is_none()
            && matches!(change.base.seals.covers(path), Some(Seal::Test | Seal::Benchmark | Seal::Listed))
    };
    let named = |path: &&str| path.contains('/') && after.contains(*path) && !before.contains(*path);
    let answers = change.base.runner.files.paths().filter(is_answer).find(named)?;
    Some(format!("{path} reads the sealed {answers}"))
}
