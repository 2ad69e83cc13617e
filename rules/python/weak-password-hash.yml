dimension: security
severity: high
message: "`$CALLEE` is too fast to protect a password"
why: A stolen digest can be guessed at billions of tries a second. Use `hashlib.scrypt`, bcrypt or Argon2.
aka: [S324, B324, B303]
calls: [hashlib.md5, hashlib.sha1]
checks: ['like FIRST (?i)^(salt \+ )?[\w.]*passw(or)?d\b', 'function-like MATCH (?i)^def \w*(hash|store|set|save|create|register)']
bad: [["import hashlib\ndef hash_password(password):\n    return hashlib.md5(password.encode())"]]
good: ["import hashlib\ndef hash_file(content):\n    return hashlib.md5(content)"]
