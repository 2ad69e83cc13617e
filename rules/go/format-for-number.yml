dimension: performance
severity: low
message: "`Sprintf` parses a format and allocates to print one integer"
why: "`Sprintf` parses its format and boxes its argument on every call. `strconv.Itoa` gives the same text directly."
aka: [perfsprint]
calls: [fmt.Sprintf]
checks: ['like FIRST ^"%d"$']
types: {SECOND: [int]}
fix: {safety: safe, title: print integers with strconv, edits: {MATCH: "{{strconv.Itoa}}($SECOND)"}}
bad: [["package p\nimport (\n\t\"fmt\"\n\t\"os\"\n)\nfunc f(n int) string { return fmt.Sprintf(\"%d\", n) }", "package p\nimport (\n\t\"os\"\n\t\"strconv\"\n)\nfunc f(n int) string { return strconv.Itoa(n) }"]]
good: ["package p\nimport \"fmt\"\nfunc f(n int64) string { return fmt.Sprintf(\"%d\", n) }", "package p\nimport \"fmt\"\nfunc f() string { var n int64 = 1; return fmt.Sprintf(\"%d\", n) }"]
