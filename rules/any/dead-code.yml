dimension: maintainability
severity: low
message: This private function is named nowhere
why: Nothing in the repository names it, not even a test. Remove it, unless it is looked up by a computed name.
aka: [no-unused-vars, typescript-eslint/no-unused-vars, unused, U1000]
