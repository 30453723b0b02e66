#!/usr/bin/env bash
# Lints and type-checks the benchmark's peers.
set -euo pipefail

tests/bench/peers/install.sh
cd target/bench-peers

(cd typescript && npm run --silent lint)

venv/bin/pip install --quiet --disable-pip-version-check mypy==2.5.0 ruff==0.17.8
venv/bin/ruff check --no-cache python
venv/bin/ruff format --no-cache --check python
venv/bin/mypy --config-file python/pyproject.toml python
