#!/usr/bin/env bash
# Breaks one rule at a time, in a copy of the tree, and shows which check catches it.
# Usage: tests/simulation/mutations/run.sh [--count] [PATCH...]
# A search ends at the first seed that fails. With --count it goes on, and counts them by check.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
seeds=${SEEDS:-0..300}
stop=(--fail-fast)
if [[ ${1:-} == --count ]]; then
  stop=()
  shift
fi
if (($# == 0)); then set -- "$here"/*.patch; fi

# Rebuilding takes longer than searching, so the build is incremental and unoptimised.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/mutations}
export CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=1

# The copy keeps its path and its unchanged files from one run to the next, or Cargo would start over.
copy=$CARGO_TARGET_DIR/tree
mkdir -p "$copy"
files() { git -C "$root" ls-files --cached --others --exclude-standard | sort -u; }
comm -13 <(files) <(cd "$copy" && find . -type f | cut -c3- | sort) | while read -r file; do
  rm "$copy/$file"
done
files | while read -r file; do
  if [[ -f $root/$file ]] && ! cmp -s "$root/$file" "$copy/$file"; then
    mkdir -p "$(dirname "$copy/$file")"
    cp "$root/$file" "$copy/$file"
  fi
done

cargo_in_copy() { (cd "$copy" && cargo "$1" -p hanbeon-simulation "${@:2}"); }
run_seeds() { "$CARGO_TARGET_DIR/debug/hanbeon-simulation" --seeds "$seeds" "${stop[@]}" 2>/dev/null; }
run_scenarios() { cargo_in_copy test --no-fail-fast --test regressions --test load 2>/dev/null; }
show_catches() {
  { "$1" || true; } | sed -nE 's/^VIOLATED/  caught by/p; s/^test (\w+) \.\.\. FAILED/  caught by the scenario \1/p' | grep .
}

cargo_in_copy build --quiet
if ! run_seeds >/dev/null || ! run_scenarios >/dev/null; then
  echo "the scenarios or seeds $seeds fail without any mutation" >&2
  exit 2
fi

status=0
for mutation in "$@"; do
  echo "$(basename "$mutation" .patch): $(head -n 1 "$mutation")"
  patch --quiet -d "$copy" -p1 <"$mutation"
  cargo_in_copy build --quiet
  if ! show_catches run_seeds && ! show_catches run_scenarios; then
    echo "  SURVIVED the scenarios and seeds $seeds"
    status=1
  fi
  patch --quiet -d "$copy" -p1 --reverse <"$mutation"
done
exit "$status"
