dimension: performance
severity: low
shown: never
message: A function is made and called for each item
why: "`forEach` made a closure and called it for every item. A counted loop does the same work without either."
words: [.forEach(]
rule: {pattern: $LIST.forEach($VISITOR)}
constraints: {LIST: {kind: identifier}}
types: {LIST: [list]}
fix: {safety: risky, title: loop without a callback, since: "6", checks: [indexed-loop]}
bad:
  - - "const parts = text.split(',');\nparts.forEach((part) => {\n  use(part);\n});"
    - "const parts = text.split(',');\nfor (let i = 0; i < parts.length; i++) {\n  const part = parts[i];\n  use(part);\n}"
good: ["const all = new Set();\nall.forEach((x) => {\n  use(x);\n});", "const all = [];\nall.forEach((x) => {\n  if (x) return;\n});"]
