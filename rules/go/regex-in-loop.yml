dimension: performance
severity: medium
message: The same regular expression is compiled on every pass
why: Compiling costs far more than matching. Compile it once, in a package-level variable.
aka: [SA6000, staticcheck]
calls: [regexp.MustCompile, regexp.Compile, regexp.MatchString, regexp.Match]
checks: [in-loop, constant FIRST]
bad: [["package p\nimport \"regexp\"\nfunc f() { for _, l := range ls { regexp.MatchString(`a+`, l) } }"]]
good: ["package p\nimport \"regexp\"\nfunc f() { for _, l := range ls { regexp.MustCompile(l) } }"]
