dimension: observability
severity: low
message: The error is turned into text, so `errors.Is` and `errors.As` cannot see it
why: Formatted with `%v`, the original error is only text to callers. `%w` prints the same message and keeps it as the cause.
aka: [errorlint]
calls: [fmt.Errorf]
checks: ['like FIRST ^".*%[vs]"$', not like FIRST %w, like LAST ^err$]
fix:
  safety: risky
  title: keep the original error as the cause
  changes: '`errors.Is` and `errors.As` now find the original error through this one.'
  topic: 'wrap|hide|opaque|expos|leak'
  unless: ['errors\.(Is|As|Unwrap)\(']
  since: '1.13'
  checks: [wrap-verb FIRST]
bad: [["package p\nimport \"fmt\"\nvar e = fmt.Errorf(\"read %s: %v\", p, err)", "package p\nimport \"fmt\"\nvar e = fmt.Errorf(\"read %s: %w\", p, err)"]]
good: ["package p\nimport \"fmt\"\nvar e = fmt.Errorf(\"bad: %v\", value)"]
