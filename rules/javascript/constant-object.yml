dimension: performance
severity: low
message: This `$CALLEE` never changes, and is built again on every call
why: It depends only on constants and is costly to build, yet it was built each time the line ran. It is now built once.
calls: [RegExp, Intl.NumberFormat, Intl.DateTimeFormat, Intl.Collator, Intl.Segmenter]
checks: [in-function, hoistable, stateless-regex]
fix: {safety: risky, title: build regular expressions and formatters once, checks: [hoist MATCH PATTERN], edits: {MATCH: $CONSTANT}}
bad: [["'use strict'\n\nconst isHex = (s) => new RegExp('^[a-f]+$', 'i').test(s)", "'use strict'\n\nconst IS_HEX_PATTERN = new RegExp('^[a-f]+$', 'i')\n\nconst isHex = (s) => IS_HEX_PATTERN.test(s)"]]
good: ["const f = (s) => new RegExp('a', 'g').test(s)", "const f = (s) => new RegExp(s)"]
