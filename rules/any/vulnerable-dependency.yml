dimension: security
severity: medium
message: A locked dependency has a known vulnerability
why: The OSV database lists this version as affected. The severity is the advisory's. Update to a version that it lists as fixed.
