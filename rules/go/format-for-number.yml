dimension: performance
severity: low
message: "`Sprintf` parses a format to print one integer"
why: "`Sprintf` parses its format on every call. `strconv.Itoa` gives the same text directly."
aka: [perfsprint]
calls: [fmt.Sprintf]
checks: [arguments MATCH 2, 'like MATCH ^[\w.]+\("%d",']
types: {SECOND: [int]}
fix: {safety: safe, title: print integers with strconv, edits: {MATCH: "{{strconv.Itoa}}($SECOND)"}}
bad: [["package p\nimport (\n\t\"fmt\"\n\t\"os\"\n)\nfunc f(n int) string { return fmt.Sprintf(\"%d\", n) }", "package p\nimport (\n\t\"os\"\n\t\"strconv\"\n)\nfunc f(n int) string { return strconv.Itoa(n) }"]]
good: ["package p\nimport \"fmt\"\nfunc f(n int64) string { return fmt.Sprintf(\"%d\", n) }", "package p\nimport \"fmt\"\nfunc f() string { var n int64 = 1; return fmt.Sprintf(\"%d\", n) }"]
programs: |
  package main

  «import "fmt"¦import (
  	"fmt"
  )¦import (
  	"fmt"
  	_ "os"
  )»

  type codeID int

  func fID(n int, wide int64, code codeID) string {
  	«_ = n¦strconv := 1; _ = strconv¦_ = fmt.Sprint(n)¦_ = fmt.Sprintf("%d", -1)»
  	// The import of fmt goes with its last use.
  	return fmt.Sprintf(«"%d"¦"%3d"¦"%x"», «n¦wide¦code¦n, n¦int(wide)¦'a'») + fmt.Sprintf("%d", n)
  }

  func init() { show("ID", fID(-12, 1<<40, 3)) }
