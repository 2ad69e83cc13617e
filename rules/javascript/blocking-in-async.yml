dimension: performance
severity: low
message: "`$CALLEE` blocks the event loop until it is done"
why: While this call waits, nothing else in the process runs. The function is already asynchronous, so it can await the same call.
aka: [no-sync, n/no-sync]
calls: [fs.readFileSync, fs.writeFileSync, fs.readdirSync]
rule: {pattern: $FS.$METHOD($$$), not: {inside: {kind: member_expression}}}
checks: [in-async]
bad: [["const fs = require('fs')\nasync function f(p) { return fs.readFileSync(p) }"]]
good: ["const fs = require('fs')\nfunction f(p) { return fs.readFileSync(p) }"]
