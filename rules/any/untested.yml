dimension: maintainability
severity: low
message: No test reaches this module
why: The repository has tests, but none imports this Python or JavaScript module or names what it exports, and no other module imports it.
