export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint

test:
	@scripts/install-tools test
	cargo test --locked

lint:
	@scripts/install-tools lint
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck .ci/run scripts/*
