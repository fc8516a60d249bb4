#!/usr/bin/env bash
# Runs the unit and end-to-end tests under ASan and UBSan: ./dev sanitize [<pytest argument>...]
source "$(dirname "$0")/lib.sh"

build sanitize
need_e2e_tools

# Supervisors have no standard error, so reports go to files. Some tests run as other users.
reports=$(mktemp --directory)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"
export ASAN_OPTIONS=log_path=$reports/report:handle_abort=1
export UBSAN_OPTIONS=log_path=$reports/report:print_stacktrace=1
export INTERLOCK_BUILD_DIR=$PWD/build/sanitize

status=0
build/sanitize/tests/unit/interlock-unit-tests || status=1
run_pytest "$@" || status=1
if compgen -G "$reports/*" >/dev/null; then
  tail --verbose --lines=+1 "$reports"/*
  die "the sanitizers made the reports above"
fi
exit "$status"
