dimension: architecture
severity: high
message: This import goes up the layers
why: The config's `audit.layers` says that a layer may use only those below it. Move the code down, or pass it in from above.
