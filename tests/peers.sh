#!/usr/bin/env bash
# The tests against other people's programs. They need Python 3, openssl, xsltproc, 7-Zip and zip; zeep is installed here.
set -euo pipefail
cd "$(dirname "$0")/.."

python3 -m venv target/peers
target/peers/bin/pip install --quiet --disable-pip-version-check 'zeep>=4.3,<5'

MILLRACE_PYTHON=$PWD/target/peers/bin/python cargo test --workspace --features tests/peers --test peers
cargo test --package millrace-xml --features xsltproc xsltproc
