dimension: reliability
severity: low
message: This is closed when the function returns, not when the pass ends
why: Every pass's file or connection stays open until the whole loop is over. Move the body into a function.
aka: [SA5003, deferInLoop, gocritic]
words: [defer]
rule: {kind: defer_statement, regex: '\.Close\(\)$', not: {precedes: {stopBy: end, any: [{kind: return_statement}, {kind: break_statement}]}}}
checks: [in-loop]
bad: [["package p\nfunc f() { for _, p := range ps { f := open(p); defer f.Close() } }"]]
good: ["package p\nfunc f() { for _, p := range ps { func() { defer p.Close() }() } }"]
