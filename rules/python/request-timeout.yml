dimension: reliability
severity: medium
message: "`$CALLEE` has no timeout, and waits forever on a silent server"
why: Without a timeout, a server that accepts the connection and then says nothing hangs the caller forever.
aka: [S113, B113, missing-timeout]
calls: [requests.get, requests.post, requests.put, requests.patch, requests.delete, requests.head, requests.request, urllib.request.urlopen]
rule:
  kind: call
  not:
    any:
      - has: {field: arguments, has: {any: [{kind: dictionary_splat}, {kind: list_splat}, {regex: '^timeout\b'}]}}
      - {regex: '^[\w.]*urlopen', has: {field: arguments, has: {nthChild: 3, not: {kind: keyword_argument}}}}
checks: [not file-like MATCH setdefaulttimeout]
fix:
  safety: risky
  title: give HTTP requests a timeout
  changes: A request now raises when the server is silent for 30 seconds.
  topic: 'time.?out|poll|stream|slow|long|wait|hang|block|minute|hour|forever|large|download|upload'
  unless: [setdefaulttimeout]
  checks:
    - 'not like MATCH (?i)poll|watch|stream|subscribe|[?&\x22\x27](wait|timeout)\b'
    - 'not function-like MATCH (?i)poll|watch|stream|subscribe|[?&\x22\x27](wait|timeout)\b'
  edits: {ARGUMENT: 'timeout=30'}
bad:
  - ["import requests\nrequests.get(url)", "import requests\nrequests.get(url, timeout=30)"]
  - - "from requests import post\npost(\n    url,  # ours\n)"
    - "from requests import post\npost(\n    url,  # ours\n    timeout=30,\n)"
  - ["import requests\nrequests.get(url + '?wait=90')"]
  - ["import requests\n# The export takes several minutes.\nrequests.get(url)"]
good:
  - "import requests\nrequests.get(url, timeout=5)"
  - "import requests\nrequests.get(url, **options)"
  - "requests = {}\nrequests.get(key)"
