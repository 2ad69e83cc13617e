dimension: maintainability
severity: low
message: This function repeats another, of 15 lines or more, word for word
why: A fix to one copy misses the other. Keep one and call it.
aka: [duplicate-code, dupl]
