dimension: performance
severity: low
message: Everything is sorted to find the least item
why: Sorting orders every item to use only one. `min` finds it in a single pass. With no items it raises `ValueError`, not `IndexError`.
aka: [FURB192]
words: [sorted(]
rule: {any: [{pattern: "$F($$$ALL)[0]"}], not: {regex: reverse}}
names: {F: [sorted]}
checks: ["not function-like MATCH IndexError"]
fix: {safety: risky, title: find the least item without sorting, edits: {MATCH: "{{min}}($$$ALL)"}}
bad: [["sorted(xs, key=len)[0]", "min(xs, key=len)"]]
good: ["sorted(xs, reverse=True)[0]"]
