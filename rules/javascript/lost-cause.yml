dimension: observability
severity: low
message: This error replaces `$ERROR` and loses its stack
why: The new error says that something failed, but the original's stack and details are gone. `cause` keeps them.
aka: [preserve-caught-error]
calls: [Error, TypeError, RangeError]
rule: {pattern: new $F($MESSAGE), inside: {kind: throw_statement}}
checks: [pass-cause]
fix:
  safety: risky
  title: keep the original error as the cause
  changes: The new error has a `cause`, which loggers print with it.
  topic: 'cause|hide|leak|secret|sensitive'
  unless: ['\.cause\b']
  since: '16.9'
  edits: {ARGUMENT: '{ cause: $ERROR }'}
bad: [["try { go() } catch (e) { throw new Error('failed') }", "try { go() } catch (e) { throw new Error('failed', { cause: e }) }"]]
good: ["try { go() } catch (e) { throw e }"]
