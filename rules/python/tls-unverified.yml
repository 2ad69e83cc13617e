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
fix: {safety: risky, title: check TLS certificates, edits: {VALUE: "True"}}
bad: [["import requests\nrequests.get(url, verify=False)", "import requests\nrequests.get(url, verify=True)"]]
good: ["import requests\nrequests.get(url, verify=bundle)", "check(url, verify=False)"]
