#!/usr/bin/env bash
# Installs the committed `hanbeon` in the two ways that a user can, from git and from an archive of
# the release binary, and runs each one's demo outside the checkout.
set -euo pipefail

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cargo install --locked --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" \
    --root installed --target-dir "$checkout/target/install" hanbeon

archive=$checkout/target/hanbeon-$(rustc --print host-tuple).tar.gz
tar --create --gzip --file "$archive" --directory installed/bin hanbeon --directory "$checkout" LICENSE
mkdir unpacked
tar --extract --file "$archive" --directory unpacked

for binary in installed/bin/hanbeon unpacked/hanbeon; do
    env --ignore-environment HOME="$scratch" AWS_EC2_METADATA_DISABLED=true \
        timeout 300 "$binary" demo </dev/null
done
echo "The archive is $archive"
