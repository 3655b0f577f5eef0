#!/usr/bin/env bash
# Builds a host without built-ins, with the same bundles as libraries beside it: dropped.sh FOLDER
# Then MILLRACE=FOLDER/millrace makes run.sh use it.
set -euo pipefail

folder=$(realpath -m "${1:?usage: $0 FOLDER}")
cd "$(dirname "$0")/.."
cargo build --release --target-dir target/dropped --package millrace-host --no-default-features
cargo build --release --target-dir target/dropped --examples \
  --package pipelets-core --package pipelets-xml --package compound-zip --package compound-extra
mkdir -p "$folder/plugins"
cp target/dropped/release/millrace "$folder"
cp target/dropped/release/examples/lib{pipelets_core,pipelets_xml,compound_zip,compound_extra}.so "$folder/plugins"
