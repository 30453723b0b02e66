#!/usr/bin/env bash
# Runs the commands of the marketplace guide, and compares what they print with what it shows.
set -euo pipefail

guide=$PWD/docs/marketplace.md
programs=$PWD/target/debug
work=$(mktemp -d)

# The contents of the guide's blocks in one language, less the first so many blocks.
blocks() {
    awk -v fence="\`\`\`$1" -v skip="$2" \
        '/^```/ { inside = $0 == fence && ++seen > skip; next } inside' "$guide"
}

# Ids and the port differ from run to run, and the widths of columns with them.
without_ids() {
    sed -E 's/cr_[0-9a-z…]+/cr_/g; s/(Cancellation) .*/\1/; s/127.0.0.1:[0-9]+/local/; s/ +/ /g' |
        sed -E 's/\r$//; s/ [0-9]{2}:[0-9]{2}:[0-9]{2},/,/; /^$/d'
}

# The first block starts the stack, which here takes a free port.
read -ra start < <(blocks sh 0 | grep -o '^hanbeon dev --now [^ ]*')
env -i PATH="$programs" "${start[@]}" --port 0 >"$work/stack.out" 2>"$work/stack.log" &
stack=$!
trap 'kill "$stack"; rm -r "$work"' EXIT
until url=$(grep -m1 -o 'http://127.0.0.1:[0-9]*' "$work/stack.out"); do
    kill -0 "$stack" || { cat "$work/stack.log" >&2; exit 1; }
    sleep 0.1
done

cd "$work"
blocks sh 1 >guide.sh
env -i PATH="$programs:$PATH" HANBEON_URL="$url" bash -euo pipefail guide.sh >printed 2>&1 ||
    { cat printed >&2; exit 1; }
diff -u <(blocks text 0 | without_ids) <(without_ids <printed)
echo "the marketplace guide prints what it shows"
