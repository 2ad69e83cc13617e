dimension: security
severity: high
message: "`InsecureSkipVerify` accepts any server's certificate"
why: Anyone on the network path can pose as the server and read or change the traffic. This turns the certificate check back on.
aka: [G402, gosec]
words: [InsecureSkipVerify]
rule:
  kind: keyed_element
  regex: '^InsecureSkipVerify:\s*true$'
  has: {nthChild: 2, pattern: $VALUE}
  not: {inside: {stopBy: end, any: [{kind: if_statement}, {kind: literal_value, regex: 'Verify(PeerCertificate|Connection)'}]}}
fix:
  safety: risky
  title: check TLS certificates
  changes: Connections now fail where the certificate is self-signed, expired, from a private authority or for another name.
  topic: 'cert|\bca\b|ssl|tls|signed|verif|trust|secure|proxy|internal|local'
  checks:
    - 'not file-like MATCH (?i)localhost|127\.0\.0\.1|\b(10|192\.168)\.\d+\.|self.?signed|insecure_|unverified|fingerprint|PeerCertificates|Verify(PeerCertificate|Connection)'
  edits: {VALUE: 'false'}
bad: [["package p\nvar c = tls.Config{InsecureSkipVerify: true}", "package p\nvar c = tls.Config{InsecureSkipVerify: false}"]]
good: ["package p\nvar c = tls.Config{InsecureSkipVerify: true} //nolint:gosec"]
