dimension: security
severity: high
message: "`rejectUnauthorized: false` accepts any server's certificate"
why: Anyone on the network path can pose as the server and read or change the traffic. This turns the certificate check back on.
words: [rejectUnauthorized]
rule:
  kind: pair
  regex: '^rejectUnauthorized:\s*false$'
  has: {field: value, pattern: $VALUE}
  not: {inside: {stopBy: end, any: [{kind: if_statement}, {kind: ternary_expression}, {kind: object, regex: requestCert}]}}
fix: {safety: risky, title: check TLS certificates, edits: {VALUE: "true"}}
bad: [["new Agent({ rejectUnauthorized: false })", "new Agent({ rejectUnauthorized: true })"]]
good: ["if (insecure) agent = new Agent({ rejectUnauthorized: false })"]
