dimension: architecture
severity: low
message: This module has more than 40 functions in more than 1,000 lines
why: A module this large usually does several jobs. Split it by job.
aka: [too-many-lines, max-lines]
