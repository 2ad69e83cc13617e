dimension: security
severity: high
message: "`verify=False` accepts any server's certificate"
why: With `verify=False`, anyone on the network path can pose as the server and read or change the traffic. This turns the certificate check back on.
aka: [S501, B501]
calls: [requests.get, requests.post, requests.put, requests.patch, requests.delete, requests.head, requests.request, httpx.get, httpx.post, httpx.put, httpx.patch, httpx.delete, httpx.request, httpx.Client, httpx.AsyncClient]
rule:
  kind: call
  has:
    field: arguments
    has: {kind: keyword_argument, regex: '^verify\s*=\s*False$', has: {field: value, pattern: $VALUE}}
fix:
  safety: risky
  title: check TLS certificates
  changes: Connections now fail where the certificate is self-signed, expired, from a private authority or for another name.
  topic: 'cert|\bca\b|ssl|tls|signed|verif|trust|secure|proxy|internal|local'
  unless: ['InsecureRequestWarning|disable_warnings']
  checks:
    - 'not under MATCH ^(if_statement|except_clause|conditional_expression)$'
    - 'not like MATCH (?i)localhost|127\.0\.0\.1|\b(10|192\.168)\.\d+\.|self.?signed|insecure_|unverified|fingerprint'
    - 'not function-like MATCH (?i)localhost|127\.0\.0\.1|\b(10|192\.168)\.\d+\.|self.?signed|insecure_|unverified|fingerprint'
  edits: {VALUE: 'True'}
bad:
  - ["import requests\nrequests.get(url, verify=False)", "import requests\nrequests.get(url, verify=True)"]
  - - "import requests\ndef f(url):\n    # The router signs its own certificate.\n    return requests.get(url, verify=False)"
  - ["import requests\nrequests.get('https://localhost', verify=False)"]
good: ["import requests\nrequests.get(url, verify=bundle)", "check(url, verify=False)"]
