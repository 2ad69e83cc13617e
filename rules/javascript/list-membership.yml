dimension: performance
severity: low
shown: never
message: This array is built and searched on every call
why: The array was built anew and searched item by item each time. A set is built once and answers in one step.
words: ["].includes(", "].indexOf("]
rule: {any: [{pattern: $ITEMS.includes($X)}, {pattern: $ITEMS.indexOf($X) !== -1}, {pattern: $ITEMS.indexOf($X) > -1}, {pattern: $ITEMS.indexOf($X) >= 0}]}
constraints: {ITEMS: {kind: array}}
checks: [in-function, hoistable ITEMS]
fix: {safety: risky, title: test membership with a set, since: "4", checks: [hoist ITEMS CHOICES new Set($VALUE)], edits: {MATCH: $CONSTANT.has($X)}}
bad: [["const isVowel = (c) => ['a', 'e'].includes(c)", "const IS_VOWEL_CHOICES = new Set(['a', 'e'])\n\nconst isVowel = (c) => IS_VOWEL_CHOICES.has(c)"]]
good: ["const f = (c, d) => ['a', d].includes(c)"]
