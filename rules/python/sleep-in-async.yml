dimension: performance
severity: high
message: "`time.sleep` stops the whole event loop"
why: "`time.sleep` in a coroutine blocks the event loop, so every other task waits too. `await asyncio.sleep` pauses only this one."
aka: [ASYNC251, ASYNC101]
calls: [time.sleep]
rule: {pattern: $F($DELAY)}
checks: [in-async, 'not file-like MATCH \b(trio|anyio|curio|twisted)\b']
fix:
  safety: risky
  title: sleep without blocking the event loop
  changes: Other tasks now run during this pause, and the task can be cancelled there.
  topic: 'block|atomic|lock|yield|race|interleav|exclusive'
  unless:
    - '\b(threading|multiprocessing)\.\w*(Lock|Semaphore|Condition)\b'
    - 'from (threading|multiprocessing) import [^\n]*(Lock|Semaphore|Condition)'
    - '\b(flock|lockf|FileLock|allocate_lock)\b'
  checks:
    - statement
    - not under MATCH with_statement
    - 'not function-like MATCH \bacquire\b|\b(global|nonlocal)\b|(\.\w+|\]) *[-+*/|]?= |\.(append|add|pop|remove|update|execute)\('
  edits: {CALLEE: 'await {{asyncio.sleep}}'}
bad:
  - - "import time\n\nasync def poll():\n    time.sleep(1)"
    - "import asyncio\n\nasync def poll():\n    await asyncio.sleep(1)"
  - ["import time\nasync def poll(lock):\n    with lock:\n        time.sleep(1)"]
  - - "import time\nasync def pay(account):\n    had = account.money\n    time.sleep(1)\n    account.money = had - 1"
good: ["import time\nasync def poll():\n    def wait():\n        time.sleep(1)"]
