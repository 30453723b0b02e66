#!/usr/bin/env bash
# Uses the console in headless Chromium, on a local stack.
set -euo pipefail

check=tools/console/browser-test
venv=target/console-venv

python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$check/requirements.txt"

"$venv/bin/ruff" check --no-cache "$check"
"$venv/bin/ruff" format --no-cache --check "$check"
"$venv/bin/mypy" --config-file "$check/pyproject.toml" --cache-dir "$venv/mypy-cache" "$check"

# Python would send loopback calls to a proxy named in the environment.
no_proxy=127.0.0.1 "$venv/bin/python" "$check/check.py" target/debug/hanbeon
