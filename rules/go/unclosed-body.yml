dimension: reliability
severity: medium
message: The body of `$NAME` is never closed
why: The connection is held until the body is closed, so each call leaks one. Add `defer resp.Body.Close()` after the error check.
aka: [bodyclose]
words: [http.Get(, http.Post(, http.Head(]
rule:
  kind: short_var_declaration
  all: [{has: {field: left, has: {nthChild: 1, pattern: $NAME, not: {regex: ^_$}}}}, {has: {field: right, has: {has: {field: function, pattern: $F}}}}]
names: {F: [net/http.Get, net/http.Post]}
checks: [never-escapes NAME]
bad: [["package p\nimport \"net/http\"\nfunc f() int { r, _ := http.Get(u); return r.StatusCode }"]]
good: ["package p\nimport \"net/http\"\nfunc f() { r, _ := http.Get(u); defer r.Body.Close() }"]
