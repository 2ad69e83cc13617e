dimension: reliability
severity: low
message: The error is tested and then ignored
why: The failure looks the same as success. Return the error, log it, or say in a comment why it does not matter.
aka: [SA9003, staticcheck]
words: ["err != nil"]
rule: {kind: if_statement, regex: 'err != nil \{\s*\}$'}
bad: [["package p\nfunc f() { if err := save(); err != nil {} }"]]
good: ["package p\nfunc f() { if err != nil { return } }"]
