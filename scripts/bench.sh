#!/usr/bin/env bash
# Measure Interlock beside plain ctest and flock; name benchmarks to run only those.
source "$(dirname "$0")/lib.sh"

need python3 util-linux
build release
INTERLOCK_BUILD_DIR=$PWD/build/release "$PYTHON" tests/bench/bench.py "$@"
