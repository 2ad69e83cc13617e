dimension: reliability
severity: medium
message: A bare `except` also swallows Ctrl-C and `sys.exit`
why: A bare `except:` also catches `KeyboardInterrupt` and `SystemExit`, so Ctrl-C or a shutdown can be silently ignored. `except Exception:` handles the same errors and lets those through.
aka: [E722, bare-except, W0702, B001]
words: ["except:"]
rule:
  kind: except_clause
  regex: '^except:'
  not: {regex: '\braise\b|exc_info|exit\(|reraise|set_exception|[Ff]ailure\(|traceback|handle_?[eE]|errback'}
  has: {regex: '^except$', pattern: $$KEYWORD}
  inside: {pattern: $TRY}
fix:
  safety: risky
  title: let Ctrl-C through exception handlers
  changes: "`KeyboardInterrupt`, `SystemExit` and a task's cancellation are no longer caught here."
  topic: 'interrupt|ctrl|exit|signal|cancel|everything|anything|all (exc|err)|BaseException|never'
  unless: ['class \w+\((BaseException|SystemExit|KeyboardInterrupt|GeneratorExit)\)']
  checks:
    - 'not like TRY \b(\w*exit|SystemExit|KeyboardInterrupt|input|getpass|await|yield|exec|eval|main|parse_args|import_module|__import__)\b'
  edits: {KEYWORD: 'except {{Exception}}'}
bad:
  - ["try:\n    run()\nexcept:\n    pass", "try:\n    run()\nexcept Exception:\n    pass"]
  - ["try:\n    parser.parse_args()\nexcept:\n    pass"]
  - ["try:\n    run()\nexcept:  # Ctrl-C too\n    pass"]
good: ["try:\n    run()\nexcept:\n    undo()\n    raise", "try:\n    run()\nexcept:  # noqa\n    pass"]
