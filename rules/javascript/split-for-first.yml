dimension: performance
severity: low
shown: never
message: The whole string is split to get its first part
why: Only the first part is used, so the split can stop at the first separator.
words: [.split(]
rule: {pattern: "$TEXT.split($SEPARATOR)[0]"}
fix: {safety: risky, title: split only as far as needed, edits: {SEPARATOR: "$SEPARATOR, 1"}}
bad: [["s.split(':')[0]", "s.split(':', 1)[0]"]]
good: ["s.split(':')[1]"]
