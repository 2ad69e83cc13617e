//! How a change is known again after it was declined or proposed: by its words, and by its file.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::finding::Finding;

/// Stored as `FINGERPRINT:PATH`, or as the fingerprint alone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ChangeKey {
    pub fingerprint: String,
    /// `None` where the file is not known. Then it stands for every file.
    pub path: Option<String>,
}

impl ChangeKey {
    pub fn new(fingerprint: &str, path: Option<&str>) -> Self {
        Self { fingerprint: fingerprint.to_owned(), path: path.map(str::to_owned) }
    }
}

impl From<String> for ChangeKey {
    fn from(stored: String) -> Self {
        stored
            .split_once(':')
            .map_or_else(|| Self::new(&stored, None), |(print, path)| Self::new(print, Some(path)))
    }
}

impl From<ChangeKey> for String {
    fn from(ChangeKey { fingerprint, path }: ChangeKey) -> Self {
        path.map_or_else(|| fingerprint.clone(), |path| format!("{fingerprint}:{path}"))
    }
}

#[derive(Debug, Clone, Default)]
pub struct ChangeSet(BTreeSet<ChangeKey>);

impl ChangeSet {
    pub fn covers(&self, finding: &Finding) -> bool {
        self.has(&finding.fingerprint, Some(&finding.path))
    }

    /// Without a path, whether it has that fingerprint in any file.
    pub fn has(&self, fingerprint: &str, path: Option<&str>) -> bool {
        let alike = self.0.range(ChangeKey::new(fingerprint, None)..);
        alike
            .take_while(|key| key.fingerprint == fingerprint)
            .any(|key| key.path.as_deref().zip(path).is_none_or(|(ours, theirs)| ours == theirs))
    }

    pub fn paths(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(|key| key.path.as_deref()).collect()
    }

    /// Carries each key over to its file's new name. If the file is gone without a trace, its code may
    /// be anywhere by now.
    pub fn follow(&mut self, renames: &BTreeMap<String, String>, exists: impl Fn(&str) -> bool) {
        let moved = |key: &ChangeKey| {
            let path = key.path.as_deref()?;
            let now = renames.get(path).map_or(path, String::as_str);
            Some(ChangeKey::new(&key.fingerprint, exists(now).then_some(now)))
        };
        self.0.extend(self.0.iter().filter_map(moved).collect::<Vec<_>>());
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }
}

impl FromIterator<ChangeKey> for ChangeSet {
    fn from_iter<T: IntoIterator<Item = ChangeKey>>(keys: T) -> Self {
        Self(keys.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_holds_for_its_own_file_under_any_later_name() {
        let stored = ["aa:a b:c.py", "bb", "cc:old.py", "dd:deleted.py"];
        let keys = stored.map(|key| ChangeKey::from(key.to_owned()));
        assert_eq!(keys.clone().map(String::from), stored);
        let mut set = ChangeSet::from_iter(keys);
        set.follow(&BTreeMap::from([("old.py".into(), "new.py".into())]), |path| {
            !["old.py", "deleted.py"].contains(&path)
        });
        let held = |path| ["aa", "bb", "cc", "dd", "ee"].map(|print| set.has(print, path));
        assert_eq!(held(Some("a b:c.py")), [true, true, false, true, false]);
        assert_eq!(held(Some("new.py")), [false, true, true, true, false]);
        assert_eq!(held(None), [true, true, true, true, false]);
    }
}
