dimension: maintainability
severity: low
message: Nothing imports this dependency
why: It is installed, updated and trusted for nothing. Remove it, unless a tool or a plug-in system loads it.
