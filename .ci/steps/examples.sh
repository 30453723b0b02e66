#!/usr/bin/env bash
# Builds both clients' archives, installs each in an empty directory, and runs the shop there. Then
# runs the JVM's example. The simulator's books judge all three.
set -euo pipefail
source .ci/tools.sh

checkout=$PWD archives=$PWD/target/clients work=$(mktemp -d)
binary=${HANBEON_BINARY:-$checkout/target/debug/hanbeon}
trap 'kill "${stack:-}" 2>/dev/null || true; rm -rf "$work"' EXIT

rm -rf "$archives"
pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    --wheel-dir "$archives" clients/python
(
    cd clients/typescript
    [[ -d node_modules ]] || npm ci --silent --no-audit
    npm pack --silent --pack-destination "$archives"
    npx prettier --check "$checkout"/examples/shop/*.{ts,json}
)

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
env -i "$binary" dev --port 0 --forward-to "127.0.0.1:$port" >"$work/stack.out" 2>"$work/stack.log" &
stack=$!
until secret=$(grep -o 'whsec_.*' "$work/stack.out"); do
    kill -0 "$stack" || { cat "$work/stack.log" >&2; exit 1; }
    sleep 0.1
done
url=$(grep -m1 -o 'http://127.0.0.1:[0-9]*' "$work/stack.out")

call() {
    curl --silent --show-error --fail --noproxy '*' "$1" ${2:+--json "$2"}
}

expect_refunded() {
    local refunded
    refunded=$(call "$1/dev/portone/payments/$(jq -Rr @uri <<<"$2")" | jq .refunded)
    [[ $refunded == "$3" ]] || { echo "$2: PortOne refunded $refunded, and not $3" >&2; exit 1; }
}

run_shop() {
    env -i PATH="$PATH" HANBEON_URL="$url" PORT="$port" EVENT_SECRET="$secret" "$@" | tee printed
    grep -q '^invoice: SIGN_UP 9900 PAID$' printed
    expect_refunded "$url" "$(sed -n 's/^refunded \(.*\): 3000 won went back$/\1/p' printed)" 3000
}

mkdir "$work"/{typescript,python}
cp examples/shop/{*.ts,*.json} "$work/typescript"
cp examples/shop/shop.py "$work/python"

cd "$work/typescript"
npm install --silent --no-audit --prefer-offline "$archives"/hanbeon-*.tgz
run_shop npm start --silent

cd "$work/python"
python -m venv --without-pip venv
pip --python venv/bin/python install --quiet --disable-pip-version-check --no-compile "$archives"/hanbeon-*.whl
run_shop venv/bin/python shop.py

cd "$checkout"
lint_python examples/shop --python-executable "$work/python/venv/bin/python"

# Through the stand-in for API Gateway, which checks the signature and loses the first reply.
javac -Xlint:all -Werror -d "$work" examples/java/Refund.java
coproc gateway { exec python clients/gateway/gateway.py; }
read -r gateway_url <&"${gateway[0]}"
call "$gateway_url/dev/portone/payments" '{"paymentId": "order #1/*~", "amount": 10000}' >/dev/null
call "$gateway_url/gateway/faults" '["dropReply", 503]' >/dev/null
HANBEON_URL=$gateway_url AWS_REGION=ap-northeast-2 AWS_SESSION_TOKEN=dummy \
    java -cp "$work" Refund 'order #1/*~' claim-1 >/dev/null
expect_refunded "$gateway_url" 'order #1/*~' 1000
echo "both shops and the JVM's example refund once; the archives are in $archives"
