# yaml-language-server: $schema=../docs/alma.schema.json
setup: cargo fetch --locked
build: cargo test --locked --lib --no-run
# The end-to-end tests start sandboxes, which cannot be done from inside one.
test: cargo test --locked --lib
# Both hold faults on purpose.
ignore: [fixtures, rules]
limits: { seconds: 1800 }
budget: { minutes: 50 }
