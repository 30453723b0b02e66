#!/usr/bin/env bash
# Uses the console in headless Chromium, on a local stack.
set -euo pipefail
source .ci/tools.sh

check=tools/console/browser-test
lint_python "$check"

# Python would send loopback calls to a proxy named in the environment.
no_proxy=127.0.0.1 python -B "$check/check.py" target/debug/hanbeon
