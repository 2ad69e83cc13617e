dimension: architecture
severity: low
message: This module depends on more than 20 others of the project
why: A change to any of them can break it. Split it by the things that it depends on. A file that only gathers names is exempt.
