dimension: performance
severity: low
message: Every item is tested to get the first match
why: "`filter` tests every item and builds an array, of which only the first is used. `find` stops there."
aka: [unicorn/prefer-array-find]
words: [.filter(]
rule: {pattern: "$LIST.filter($TEST)[0]"}
constraints: {TEST: {any: [{kind: arrow_function}, {kind: function_expression}]}}
fix: {safety: risky, title: stop at the first match, since: "4", edits: {MATCH: $LIST.find($TEST)}}
bad: [["xs.filter((x) => x.ok)[0]", "xs.find((x) => x.ok)"]]
good: ["$('li').filter('.on')[0]"]
