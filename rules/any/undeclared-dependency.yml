dimension: reliability
severity: low
message: This import is in no manifest
why: It works only while something else happens to install it. Declare it.
aka: [import/no-extraneous-dependencies, DEP001]
