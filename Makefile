export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: bench-learning demo test fuzz lint check-install check-deploy

demo:
	@scripts/install-tools demo
	cargo build --locked
	@cargo run --quiet --locked --bin demo

test:
	@scripts/install-tools test
	node --test $$(find src -name "*.test.cjs")
	cargo test --locked --no-fail-fast

# Prints its seed. PROPTEST_RNG_SEED repeats a run.
fuzz:
	PROPTEST_CASES=$(or $(PROPTEST_CASES),20000) PROPTEST_RNG_SEED=$(or $(PROPTEST_RNG_SEED),$(shell date +%s)) \
		cargo test --locked --lib fuzz_

lint:
	@scripts/install-tools lint
	cargo fmt --all --check
	cargo clippy --locked --all-targets -- -D warnings
	ruff check --quiet
	mypy --strict --ignore-missing-imports --cache-dir target/mypy src/languages/python/probe src/propose/repair/pattern bench
	eslint
	tsc
	shellcheck .ci/run scripts/* action/*.sh standin/hooks/* $$(find src -name '*.sh')
	actionlint .github/workflows/*.yml action/examples/*.yml
	zizmor --quiet --offline --config .github/zizmor.yml .github/workflows action/action.yml action/examples/*.yml

check-install:
	scripts/check-install

check-deploy:
	@scripts/install-tools deploy
	scripts/check-deploy

.PHONY: rules bench-audit

rules:
	WRITE_RULES=1 cargo test --locked --lib the_manual_lists_todays_rules

bench-audit:
	cargo build --locked --release
	python3 bench/audit.py speed
	python3 bench/audit.py fixes
.PHONY: bench-webhooks chaos

bench-webhooks:
	@scripts/install-tools bench-webhooks
	cargo build --locked --release
	bench/webhooks.py target/release/alma

chaos:
	@scripts/install-tools test
	cargo test --locked --test e2e app::chaos -- --ignored --nocapture

.PHONY: bench-tournament

bench-tournament:
	@scripts/install-tools demo
	cargo build --locked --release
	for benchmark in sample round gains; do python3 bench/tournament.py $$benchmark || exit; done

.PHONY: bench-trial bench-large

bench-trial:
	cargo build --locked --release
	python3 bench/trial.py

bench-large:
	cargo build --locked --release
	python3 bench/large.py

bench-learning:
	cargo test --locked --lib simulation -- --ignored --nocapture --test-threads 1

.PHONY: bench-noise bench-verify

# ALMA_NOISE may name recorded traces to replay beside the generated one.
bench-noise:
	cargo test --locked --lib stats::replay::table -- --ignored --nocapture

# Needs hyperfine.
bench-verify:
	cargo build --locked --release
	python3 bench/verify.py runs
	python3 bench/costs.py
	python3 bench/verify.py packages

.PHONY: bench-llama bench-tuner

bench-llama bench-tuner: bench-%:
	cargo build --locked --release
	python3 bench/$*.py

.PHONY: bench-growth

# ALMA_GROWTH_CASES names a file of more cases.
bench-growth:
	cargo build --locked --release
	python3 bench/growth.py history
	python3 bench/growth.py blind
	python3 bench/patterns.py

.PHONY: bench-behaviour

# Needs uv.
bench-behaviour:
	cargo build --locked --release
	python3 bench/behaviour.py wrong
	python3 bench/behaviour.py kept

.PHONY: bench-security

bench-security:
	@scripts/install-tools test
	cargo build --locked --release
	python3 bench/security.py findings
	python3 bench/security.py releases
	python3 bench/security.py upgrades
	cargo test --locked --test e2e security:: -- --ignored --nocapture
