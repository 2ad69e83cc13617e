dimension: reliability
severity: low
message: Every error in this block is dropped without a trace
why: A bug in the block looks the same as success. Handle the error, log it, or say in a comment why it does not matter.
aka: [no-empty]
words: [catch]
rule: {kind: catch_clause, has: {field: body, regex: '^\{\s*\}$'}}
bad: [["try { save() } catch (e) {}"]]
good: ["try { save() } catch (e) { /* best effort */ }"]
