dimension: maintainability
severity: low
message: This function has 30 paths, nests 7 deep or is 240 lines long
why: It is hard to read and to test. Give its parts names of their own. A `switch` or `match` counts as one path.
aka: [C901, PLR0912, too-many-branches, complexity, gocyclo, cyclop, cognitive_complexity, too_many_lines]
