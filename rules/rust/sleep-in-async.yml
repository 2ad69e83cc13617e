dimension: performance
severity: high
message: "`thread::sleep` stops every task on this thread"
why: "`thread::sleep` in asynchronous code blocks the executor's thread, so other tasks wait too. Tokio's `sleep` pauses only this one."
calls: [std.thread.sleep]
checks: [in-async]
fix:
  safety: risky
  title: sleep without blocking the executor
  changes: Other tasks now run during this pause, and the task can be cancelled there.
  topic: 'block|atomic|lock|yield|race|interleav|exclusive'
  unless: ['(std::sync|parking_lot)::[^;]*\b(Mutex|RwLock)\b|\bRefCell\b|executor::block_on|async_std|smol::']
  checks: ['file-like MATCH tokio::', 'not function-like MATCH \.(lock|read|write|borrow|borrow_mut)\(\)']
  edits: {MATCH: '{{tokio.time.sleep}}($FIRST).await'}
bad:
  - - "#[tokio::main]\nasync fn main() { std::thread::sleep(d); }"
    - "#[tokio::main]\nasync fn main() { tokio::time::sleep(d).await; }"
  - ["#[tokio::main]\nasync fn main() { let held = state.lock(); std::thread::sleep(d); }"]
good: ["use std::thread;\nasync fn f() { spawn_blocking(|| thread::sleep(d)); }"]
