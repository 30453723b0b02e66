#!/usr/bin/env bash
# Installs the peers into target/bench-peers, and bundles the one in TypeScript.
set -euo pipefail
cd "$(dirname "$0")/../../.."

peers=target/bench-peers
mkdir -p "$peers"
cp -r tests/bench/peers/{python,typescript} "$peers"

[[ -x $peers/venv/bin/pip ]] || python3 -m venv "$peers/venv"
"$peers/venv/bin/pip" install --quiet --disable-pip-version-check \
    --requirement "$peers/python/requirements.txt"

cd "$peers/typescript"
if ! cmp --silent package-lock.json node_modules/.installed-lock; then
    npm ci --no-audit --no-fund --loglevel=error
    cp package-lock.json node_modules/.installed-lock
fi
npm run --silent bundle
