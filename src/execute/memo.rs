//! Values that are computed once. Threads that want the same key wait; others do not.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use anyhow::Result;
use parking_lot::Mutex;

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Mutex<Option<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.slot(key);
        let mut slot = slot.lock();
        match &*slot {
            Some(value) => Ok(value.clone()),
            None => Ok(slot.insert(compute()?).clone()),
        }
    }

    fn slot(&self, key: K) -> Arc<Mutex<Option<V>>> {
        Arc::clone(self.0.lock().entry(key).or_default())
    }
}

impl<K: Hash + Eq, T, E: Clone> Memo<K, Result<Weak<T>, E>> {
    /// For what takes disk space: a value lasts while someone holds it, and a failure for good.
    pub fn while_held(
        &self,
        key: K,
        compute: impl FnOnce() -> Result<Result<T, E>>,
    ) -> Result<Result<Arc<T>, E>> {
        let slot = self.slot(key);
        let mut slot = slot.lock();
        if let Some(known) = slot.clone().and_then(|known| known.map(|weak| weak.upgrade()).transpose()) {
            return Ok(known);
        }
        let value = compute()?.map(Arc::new);
        *slot = Some(value.as_ref().map(Arc::downgrade).map_err(E::clone));
        Ok(value)
    }
}
