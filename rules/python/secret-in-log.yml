dimension: observability
severity: high
message: A password or key is written to the log
why: Logs are copied, shipped and read widely. Log that the credential was used, not its value.
words: [password, secret, api_key, access_token]
rule:
  kind: call
  all:
    - has: {field: function, regex: '^(self\.)?_?(?i:log|logger|logging)\.(debug|info|warning|error|exception|critical)$'}
    - has:
        stopBy: end
        any: [{kind: identifier}, {kind: attribute}]
        regex: '(^|[._])(password|secret_key|client_secret|api_key|access_token)$'
        inside: {any: [{kind: interpolation}, {kind: tuple}, {kind: argument_list, inside: {regex: '^(self\.)?_?(?i:log)|^f?["'']'}}]}
bad: [["log.info('login %s %s', user, password)"]]
good: ["log.info('bad password for %s', user)", "log.info('length %d', len(password))"]
