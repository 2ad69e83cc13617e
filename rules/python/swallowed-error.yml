dimension: reliability
severity: low
message: Every error in this block is dropped without a trace
why: A bug in the block looks the same as success. Catch the errors that you expect, log the rest, or say in a comment why none matter.
aka: [S110, B110, BLE001, broad-except, broad-exception-caught]
words: [Exception]
rule: {kind: except_clause, regex: '^except (Base)?Exception( as \w+)?:\s+pass$'}
bad: [["try:\n    save()\nexcept Exception:\n    pass"]]
good: ["try:\n    save()\nexcept Exception:\n    pass  # best effort", "try:\n    save()\nexcept KeyError:\n    pass"]
