#!/usr/bin/env bash
# Sends random signals at eight concurrent runs, under a witness: ./dev torture [short|long] [<seed>]
source "$(dirname "$0")/lib.sh"

need iproute2 python3
build dev interlock
INTERLOCK_BUILD_DIR=$PWD/build/dev exec "$PYTHON" tests/torture/torture.py "$@"
