dimension: performance
severity: low
message: Two strings are copied to compare them without regard to case
why: Both strings are copied in lower case only to be compared. `strings.EqualFold` copies nothing, but differs on some letters outside ASCII, such as `İ` and `ſ`.
aka: [SA6005, staticcheck]
words: [ToLower(]
rule:
  kind: binary_expression
  regex: ' == '
  all:
    - has: {field: left, regex: '^strings\.ToLower\(', has: {field: arguments, has: {nthChild: 1, pattern: $A}}}
    - has: {field: right, regex: '^strings\.ToLower\(', has: {field: arguments, has: {nthChild: 1, pattern: $B}}}
bad:
  - ["package p\nvar same = strings.ToLower(a) == strings.ToLower(b)"]
good: ["package p\nvar same = strings.ToLower(a) == b"]
