dimension: reliability
severity: medium
message: "`$CALLEE` has no timeout, and waits forever on a silent server"
why: axios sets no timeout, so a server that accepts the connection and then says nothing hangs the caller forever.
calls: [axios.get, axios.delete, axios.head]
rule: {pattern: $F($URL)}
checks: ['not file-like MATCH defaults\.timeout']
fix:
  safety: risky
  title: give HTTP requests a timeout
  changes: A request now fails when the server takes more than 30 seconds.
  topic: 'time.?out|poll|stream|slow|long|wait|hang|block|minute|hour|forever|large|download|upload'
  unless: ['defaults\.timeout']
  checks:
    - 'not like FIRST ^\.\.\.'
    - 'not like MATCH (?i)poll|watch|stream|subscribe|[?&\x22\x27](wait|timeout)\b'
    - 'not function-like MATCH (?i)poll|watch|stream|subscribe|[?&\x22\x27](wait|timeout)\b'
  edits: {ARGUMENT: '{ timeout: 30000 }'}
bad: [["import axios from 'axios'\naxios.get(url)", "import axios from 'axios'\naxios.get(url, { timeout: 30000 })"]]
good: ["import axios from 'axios'\naxios.get(url, options)"]
