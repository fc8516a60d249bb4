#!/usr/bin/env bash
# Cross-builds build/windows with MinGW-w64 and runs its tests under Wine; arguments go to ctest.
source "$(dirname "$0")/lib.sh"
source scripts/support/wine.sh

build_for_windows

say "Testing under Wine"
start_wine
with_fixed_addresses ctest --test-dir "$tree" --output-on-failure --no-tests=error --timeout 600 "$@" </dev/null
