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
fix:
  safety: risky
  title: check TLS certificates
  changes: Connections now fail where the certificate is self-signed, expired, from a private authority or for another name.
  topic: 'cert|\bca\b|ssl|tls|signed|verif|trust|secure|proxy|internal|local'
  checks:
    - 'not file-like MATCH (?i)localhost|127\.0\.0\.1|\b(10|192\.168)\.\d+\.|self.?signed|insecure_|unverified|fingerprint|getPeerCertificate|\.authorized\b'
  edits: {VALUE: 'true'}
bad:
  - ["new Agent({ rejectUnauthorized: false })", "new Agent({ rejectUnauthorized: true })"]
  - ["// The printer has a self-made certificate.\nnew Agent({ rejectUnauthorized: false })"]
good: ["if (insecure) agent = new Agent({ rejectUnauthorized: false })"]
