dimension: security
severity: high
message: This client accepts any server's certificate
why: Anyone on the network path can pose as the server and read or change the traffic. This turns the certificate check back on.
words: [danger_accept_invalid]
rule: {pattern: $CLIENT.$METHOD($VALUE), not: {inside: {kind: if_expression, stopBy: end}}}
constraints: {METHOD: {regex: ^danger_accept_invalid_(certs|hostnames)$}, VALUE: {regex: ^true$}}
fix:
  safety: risky
  title: check TLS certificates
  changes: Connections now fail where the certificate is self-signed, expired, from a private authority or for another name.
  topic: 'cert|\bca\b|ssl|tls|signed|verif|trust|secure|proxy|internal|local'
  checks:
    - 'not function-like MATCH (?i)localhost|127\.0\.0\.1|\b(10|192\.168)\.\d+\.|self.?signed|insecure_|unverified|fingerprint'
  edits: {VALUE: 'false'}
bad: [["fn f() { b.danger_accept_invalid_certs(true); }", "fn f() { b.danger_accept_invalid_certs(false); }"]]
good: ["fn f() { b.danger_accept_invalid_certs(insecure); }", "#[cfg(test)]\nmod tests { fn f() { b.danger_accept_invalid_certs(true); } }"]
