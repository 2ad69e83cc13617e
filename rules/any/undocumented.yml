dimension: maintainability
severity: low
message: A public function of 20 lines or more has no documentation
why: Its callers must read its body to learn what it does. Rust is left to its own `missing_docs`.
aka: [D103, missing-function-docstring, missing_docs]
