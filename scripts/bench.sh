#!/usr/bin/env bash
# Measures Interlock beside plain ctest and flock: ./dev bench [<name>...]
source "$(dirname "$0")/lib.sh"

need python3 util-linux
build release
INTERLOCK_BUILD_DIR=$PWD/build/release "$PYTHON" tests/bench/bench.py "$@"
