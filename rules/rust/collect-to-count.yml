dimension: performance
severity: low
message: A vector is built only to be counted
why: The items were stored in a vector whose only use was its length. `count` gets it without allocating.
aka: [needless_collect]
words: [">().len()"]
rule: {pattern: "$ITEMS.collect::<Vec<_>>().len()"}
fix: {safety: risky, title: count items without collecting them, edits: {MATCH: $ITEMS.count()}}
bad: [["fn f() { s.split(',').collect::<Vec<_>>().len(); }", "fn f() { s.split(',').count(); }"]]
good: ["fn f() { s.chars().collect::<HashSet<_>>().len(); }"]
