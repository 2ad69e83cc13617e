dimension: reliability
severity: medium
message: A `return` in `finally` discards any exception on its way out
why: The exception vanishes, and the caller sees a normal result. Move the `return` after the `try` statement.
aka: [B012, lost-exception, W0150]
words: [finally]
rule: {kind: finally_clause, has: {kind: block, has: {kind: return_statement}}}
bad: [["def f():\n    try:\n        go()\n    finally:\n        return 1"]]
good: ["def f():\n    try:\n        return go()\n    finally:\n        stop()"]
