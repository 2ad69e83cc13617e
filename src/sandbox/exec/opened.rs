//! Which files of a checkout a command opens.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::linux::OpenWatcher;

/// Often enough that the kernel's queue of events does not fill.
const READ_EVERY: Duration = Duration::from_millis(10);

/// Those in the folders that are there when `work` starts, from `root`. `None` if any may have been missed.
pub fn during<T>(root: &Path, work: impl FnOnce() -> T) -> (T, Option<BTreeSet<String>>) {
    let entries =
        walkdir::WalkDir::new(root).into_iter().filter_entry(|it| it.file_name() != ".git").flatten();
    let Ok(watcher) = OpenWatcher::on(entries.filter(|it| it.file_type().is_dir()).map(|it| it.into_path()))
    else {
        return (work(), None);
    };
    let (working, done) = mpsc::channel::<()>();
    let root = root.to_owned();
    let reader = thread::spawn(move || {
        let mut opened = BTreeSet::new();
        loop {
            let is_over = done.recv_timeout(READ_EVERY) != Err(RecvTimeoutError::Timeout);
            let files = watcher.take().ok()?;
            opened.extend(
                files
                    .iter()
                    .filter_map(|it| Some(it.strip_prefix(&root).ok()?.to_string_lossy().into_owned())),
            );
            if is_over {
                return Some(opened);
            }
        }
    });
    let result = work();
    drop(working);
    (result, reader.join().ok().flatten())
}
