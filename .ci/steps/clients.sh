#!/usr/bin/env bash
# Both clients: fresh types, the linters, the type checkers, and the tests against the local stack.
set -euo pipefail
source .ci/tools.sh

clients/generate.sh --check || { echo "the types are stale: run clients/generate.sh" >&2; exit 1; }

lint_python clients/gateway
lint_python clients/python
(cd clients/python && pytest --quiet -p no:cacheprovider)

cd clients/typescript
npm run --silent build
npm run --silent lint
npm test --silent
