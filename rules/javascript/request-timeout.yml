dimension: reliability
severity: medium
message: "`$CALLEE` has no timeout, and waits forever on a silent server"
why: axios sets no timeout, so a server that accepts the connection and then says nothing hangs the caller forever. The request now gives up after 30 seconds.
calls: [axios.get, axios.delete, axios.head]
rule: {pattern: $F($URL)}
checks: ['not file-like MATCH defaults\.timeout']
fix: {safety: risky, title: give HTTP requests a timeout, edits: {ARGUMENT: "{ timeout: 30000 }"}}
bad: [["import axios from 'axios'\naxios.get(url)", "import axios from 'axios'\naxios.get(url, { timeout: 30000 })"]]
good: ["import axios from 'axios'\naxios.get(url, options)"]
