dimension: observability
severity: high
message: A password or key is written to the log
why: Logs are copied, shipped and read widely. Log that the credential was used, not its value.
words: [assword, ecret, apiKey, accessToken]
rule:
  kind: call_expression
  has: {field: function, regex: '^(this\.)?(console|log|logger)\.(log|debug|info|warn|error)$'}
checks: ['like MATCH (\$\{|[,+] *)([\w.]+\.)?(password|secretKey|clientSecret|apiKey|accessToken) *(\}|\)$|, )']
bad: [["logger.info('login', user.password)"]]
good: ["logger.info('bad password', user.name)"]
