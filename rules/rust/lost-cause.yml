dimension: observability
severity: low
message: The original error is thrown away
why: The new error says that something failed but not why. Keep the original as its source, as `context` does.
aka: [map_err_ignore]
words: [map_err(|_|]
rule: {pattern: $RESULT.map_err(|_| $ERROR)}
constraints: {ERROR: {regex: '^(anyhow::)?(anyhow|format|eyre)!'}, RESULT: {not: {regex: '(lock|read|write|join|try_into)\(\)$|send\('}}}
bad: [["fn f() { read(p).map_err(|_| anyhow!(\"no config\")); }"]]
good: ["fn f() { read(p).map_err(|e| anyhow!(\"no config: {e}\")); }"]
