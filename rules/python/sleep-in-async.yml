dimension: performance
severity: high
message: "`time.sleep` stops the whole event loop"
why: "`time.sleep` in a coroutine blocks the event loop, so every other task waits too. `await asyncio.sleep` pauses only this one."
aka: [ASYNC251, ASYNC101]
calls: [time.sleep]
rule: {pattern: $F($DELAY), not: {inside: {kind: module, stopBy: end, regex: '\b(trio|anyio|curio|twisted)\b'}}}
checks: [in-async]
fix: {safety: risky, title: sleep without blocking the event loop, edits: {CALLEE: "await {{asyncio.sleep}}"}}
bad: [["import time\n\nasync def poll():\n    time.sleep(1)", "import asyncio\n\nasync def poll():\n    await asyncio.sleep(1)"]]
good: ["import time\nasync def poll():\n    def wait():\n        time.sleep(1)"]
