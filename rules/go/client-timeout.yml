dimension: reliability
severity: medium
message: This HTTP client has no timeout, and waits forever on a silent server
why: A client with no timeout hangs forever on a server that accepts the connection and then says nothing.
words: ["Client{}"]
rule: {kind: composite_literal, all: [{has: {field: type, pattern: $TYPE}}, {has: {field: body, pattern: $BODY, regex: '^\{\}$'}}]}
names: {TYPE: [net/http.Client]}
checks: ['not file-like MATCH Timeout|Context\(|Deadline']
fix:
  safety: risky
  title: give HTTP requests a timeout
  changes: A request now fails when it takes more than 30 seconds, the reading of its body included.
  topic: 'time.?out|poll|stream|slow|long|wait|hang|block|minute|hour|forever|large|download|upload'
  checks: ['not file-like MATCH io\.Copy|bufio\.|(?i)poll|watch|stream|subscribe|[?&\x22\x27](wait|timeout)\b']
  edits: {BODY: '{Timeout: 30 * {{time.Second}}}'}
good: ["package p\nimport \"net/http\"\nvar c = http.Client{Timeout: t}"]
bad: [["package p\nimport (\n\t\"net/http\"\n)\nvar c = &http.Client{}", "package p\nimport (\n\t\"net/http\"\n\t\"time\"\n)\nvar c = &http.Client{Timeout: 30 * time.Second}"]]
