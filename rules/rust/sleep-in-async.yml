dimension: performance
severity: high
message: "`thread::sleep` stops every task on this thread"
why: "`thread::sleep` in asynchronous code blocks the executor's thread, so other tasks wait too. Tokio's `sleep` pauses only this one."
calls: [std.thread.sleep]
checks: [in-async]
fix: {safety: risky, title: sleep without blocking the executor, checks: ["file-like MATCH tokio::"], edits: {MATCH: "{{tokio.time.sleep}}($FIRST).await"}}
bad: [["#[tokio::main]\nasync fn main() { std::thread::sleep(d); }", "#[tokio::main]\nasync fn main() { tokio::time::sleep(d).await; }"]]
good: ["use std::thread;\nasync fn f() { spawn_blocking(|| thread::sleep(d)); }"]
