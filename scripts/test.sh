#!/usr/bin/env bash
# Runs the unit, end-to-end and browser tests, or some of them: ./dev test [unit] [e2e] [browser]
source "$(dirname "$0")/lib.sh"

export INTERLOCK_BUILD_DIR=$PWD/build/dev

test_unit() {
  build/dev/tests/unit/interlock-unit-tests
}

test_e2e() {
  need_e2e_tools
  run_pytest tests/e2e
}

test_browser() {
  need_program chromium chromium
  need_node_modules
  npm test
}

(($#)) || set -- unit e2e browser
build dev
for suite in "$@"; do
  "test_$suite"
done
