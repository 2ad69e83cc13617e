dimension: performance
severity: low
message: Every item is tested to learn whether any matches
why: "`filter` tests every item and builds an array, only to see whether it is empty. `some` stops at the first match."
aka: [unicorn/prefer-array-some]
words: [.filter(]
rule: {any: [{pattern: "$LIST.filter($TEST).length > 0"}, {pattern: "$LIST.filter($TEST).length !== 0"}]}
constraints: {TEST: {any: [{kind: arrow_function}, {kind: function_expression}]}}
fix: {safety: risky, title: stop at the first match, edits: {MATCH: $LIST.some($TEST)}}
bad: [["xs.filter((x) => x.ok).length > 0", "xs.some((x) => x.ok)"]]
good: ["xs.filter((x) => x.ok).length > 1"]
