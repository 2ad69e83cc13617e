dimension: security
severity: high
message: This secret is drawn from a generator whose output can be predicted
why: The `random` module's next values can be worked out from earlier ones. `SystemRandom` draws from the operating system.
aka: [S311, B311]
calls: [random.choice, random.choices, random.randint, random.getrandbits]
rule: {pattern: $MODULE.$METHOD($$$)}
checks: ['function-like MATCH (?i)^def (_?(generate|make|new|create|random)_\w*(password|secret|api_key|(auth|session|reset|access|csrf)_token))\(']
fix:
  safety: risky
  title: draw secrets from the operating system
  changes: '`random.seed` no longer makes these values repeat.'
  topic: 'seed|reproduc|determin|repeat|fake|demo'
  unless: ['\bseed\(']
  edits: {MODULE: '$MODULE.SystemRandom()'}
bad: [["import random\ndef generate_password():\n    return random.choice(WORDS)", "import random\ndef generate_password():\n    return random.SystemRandom().choice(WORDS)"]]
good: ["import random\ndef pick():\n    return random.choice(WORDS)"]
