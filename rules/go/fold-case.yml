dimension: performance
severity: low
message: Two strings are copied to compare them without regard to case
why: Both strings were copied in lower case only to be compared. `EqualFold` compares them in place, by Unicode's folding rules.
aka: [SA6005, staticcheck]
words: [ToLower(]
rule:
  kind: binary_expression
  regex: ' == '
  all:
    - has: {field: left, regex: '^strings\.ToLower\(', has: {field: arguments, has: {nthChild: 1, pattern: $A}}}
    - has: {field: right, regex: '^strings\.ToLower\(', has: {field: arguments, has: {nthChild: 1, pattern: $B}}}
fix: {safety: risky, title: compare strings without copying them, edits: {MATCH: "strings.EqualFold($A, $B)"}}
bad: [["package p\nvar same = strings.ToLower(a) == strings.ToLower(b)", "package p\nvar same = strings.EqualFold(a, b)"]]
good: ["package p\nvar same = strings.ToLower(a) == b"]
