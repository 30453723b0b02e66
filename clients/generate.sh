#!/usr/bin/env bash
# Regenerates both clients' types from docs/openapi.json. With --check it only says if they are stale.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh

cd clients/typescript
[[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --silent --no-audit
npm run --silent generate -- "$@"
cd ../python
datamodel-codegen "$@"
