#!/usr/bin/env bash
# Breaks one rule at a time, in a temporary copy of the tree, and shows which checks catch it.
# Usage: tests/simulation/mutations/run.sh [PATCH...]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
seeds=${SEEDS:-0..300}
if (($# == 0)); then set -- "$here"/*.patch; fi

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$copy" -x --touch

# Rebuilding takes longer than searching, so nothing is optimised.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/mutations} CARGO_PROFILE_DEV_DEBUG=false
build() { (cd "$copy" && cargo build --quiet -p hanbeon-simulation); }
search() {
  local status=0
  "$CARGO_TARGET_DIR/debug/hanbeon-simulation" --seeds "$seeds" 2>/dev/null || status=1
  (cd "$copy" && cargo test -p hanbeon-simulation --test regressions 2>/dev/null) || status=1
  return "$status"
}
name_catchers() { sed -nE 's/^VIOLATED/  caught by/p; s/^test (\w+) \.\.\. FAILED/  caught by the scenario \1/p'; }

build
if ! search >/dev/null; then
  echo "the scenarios or seeds $seeds fail without any mutation" >&2
  exit 2
fi

status=0
for mutation in "$@"; do
  echo "$(basename "$mutation" .patch): $(head -n 1 "$mutation")"
  patch --quiet -d "$copy" -p1 <"$mutation"
  build
  if ! { search || true; } | name_catchers | grep .; then
    echo "  SURVIVED the scenarios and seeds $seeds"
    status=1
  fi
  patch --quiet -d "$copy" -p1 --reverse <"$mutation"
done
exit "$status"
