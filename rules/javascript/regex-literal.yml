dimension: performance
severity: low
shown: never
message: This regular expression is made anew on every call
why: A regular expression literal makes a new object each time it is reached. It is now made once.
rule: {kind: regex}
checks: [in-function, stateless-regex]
fix: {safety: risky, title: make regular expressions once, checks: [hoist MATCH PATTERN], edits: {MATCH: $CONSTANT}}
bad: [["function trim(s) {\n  return s.replace(/ +/g, '');\n}", "var TRIM_PATTERN = / +/g;\n\nfunction trim(s) {\n  return s.replace(TRIM_PATTERN, '');\n}"]]
good: ["function f(s) { return /a/g.exec(s) }"]
