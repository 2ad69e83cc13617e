dimension: performance
severity: low
message: A `String` is allocated only to be compared
why: The literal was copied to the heap for a comparison that works on it as it is.
aka: [cmp_owned]
words: ['".to_string()', '".to_owned()']
rule: {any: [{pattern: $TEXT == $LITERAL.to_string()}, {pattern: $TEXT == $LITERAL.to_owned()}]}
constraints: {LITERAL: {kind: string_literal}}
fix: {safety: risky, title: compare strings without allocating, edits: {MATCH: $TEXT == $LITERAL}}
bad: [["fn f() { name == \"a\".to_string(); }", "fn f() { name == \"a\"; }"]]
good: ["fn f() { name == n.to_string(); }"]
