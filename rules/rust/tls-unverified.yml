dimension: security
severity: high
message: This client accepts any server's certificate
why: Anyone on the network path can pose as the server and read or change the traffic. This turns the certificate check back on.
words: [danger_accept_invalid]
rule: {pattern: $CLIENT.$METHOD($VALUE), not: {inside: {kind: if_expression, stopBy: end}}}
constraints: {METHOD: {regex: ^danger_accept_invalid_(certs|hostnames)$}, VALUE: {regex: ^true$}}
fix: {safety: risky, title: check TLS certificates, edits: {VALUE: "false"}}
bad: [["fn f() { b.danger_accept_invalid_certs(true); }", "fn f() { b.danger_accept_invalid_certs(false); }"]]
good: ["fn f() { b.danger_accept_invalid_certs(insecure); }", "#[cfg(test)]\nmod tests { fn f() { b.danger_accept_invalid_certs(true); } }"]
