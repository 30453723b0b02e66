#!/usr/bin/env bash
# Builds the five Lambda packages with `sam build`, and checks what is in them. Nothing calls AWS.
set -euo pipefail

venv=$PWD/target/package-venv
packages=target/packages
lambda_glibc=2.34
stand_ins='dynoxide|sqlite|portone[-_]sim|hanbeon[-_](local|lambda[-_]stub)'

[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check \
    aws-sam-cli==1.170.0 cargo-lambda==1.9.2 ziglang==0.17.1

export SAM_CLI_TELEMETRY=0 AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:0
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_DEFAULT_REGION=ap-northeast-2
export PATH=$venv/bin:$PATH CARGO_TARGET_DIR=$PWD/target/package

sam build --template template.yaml --build-dir "$packages" \
    --parameter-overrides Architecture=x86_64

fail() {
    echo "$1" >&2
    exit 1
}

for name in cancel subscription admin webhook sweeper; do
    binary=$packages/${name^}Function/bootstrap

    symbols=$(readelf --wide --dyn-syms "$binary")
    glibc=$(grep -oP '@GLIBC_\K[0-9.]+' <<<"$symbols" | sort --version-sort | tail -n 1)
    printf '%s\n' "$glibc" "$lambda_glibc" | sort --version-sort --check=quiet ||
        fail "$name needs glibc $glibc, and provided.al2023 has $lambda_glibc"

    # Only the unwinding panic runtime has this message.
    grep -qa 'Rust panics must be rethrown' "$binary" ||
        fail "$name aborts on a panic, so Lambda would get no report of it"

    crates=$(cargo tree --locked --package "hanbeon-$name" --edges normal --prefix none --format '{lib}')
    ! grep -iE "$stand_ins" <<<"$crates" || fail "$name depends on an emulator or a simulator"
    ! grep -qaiE "$stand_ins" "$binary" || fail "$name holds code of an emulator or a simulator"

    echo "$name: $(stat --format %s "$binary") bytes, glibc $glibc, unwinds, links no stand-in"
done
