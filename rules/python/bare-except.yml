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
fix: {safety: risky, title: let Ctrl-C through exception handlers, edits: {KEYWORD: "except {{Exception}}"}}
bad: [["try:\n    run()\nexcept:\n    pass", "try:\n    run()\nexcept Exception:\n    pass"]]
good: ["try:\n    run()\nexcept:\n    undo()\n    raise", "try:\n    run()\nexcept:  # noqa\n    pass"]
