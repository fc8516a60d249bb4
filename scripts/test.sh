#!/usr/bin/env bash
# Runs the unit, portable, end-to-end and browser tests, or some of them: ./dev test [unit] [portable] [e2e] [browser]
source "$(dirname "$0")/lib.sh"

export INTERLOCK_BUILD_DIR=$PWD/build/dev

run_suite() {
  case $1 in
    unit) build/dev/tests/unit/interlock-unit-tests ;;
    portable) build/dev/tests/portable/interlock-portable-tests ;;
    e2e) run_pytest --durations=5 ;;
    browser) npm test ;;
  esac
}

# count <verdict> <log>: how many tests the runner's closing lines give that verdict.
count() {
  local -A node_word=([passed]=pass [failed]=fail [skipped]=skipped)
  sed -nE -e 's/^All tests passed \(.* in ([0-9]+) test cases?\)$/test cases: \1 passed/' \
    -e "s/^(test cases:.* |[0-9].*, )?([0-9]+) $1( *\|.*|(,.*)? in [0-9.]+s.*)?$/\2/p" \
    -e "s/^ℹ ${node_word[$1]} ([0-9]+)$/\1/p" "$2" | tail -n 1 | grep . || echo 0
}

(($#)) || set -- unit portable e2e browser
for suite in "$@"; do
  case $suite in
    unit | portable) ;;
    e2e) need_e2e_tools ;;
    browser)
      need_program chromium chromium
      need_program firefox-esr firefox-esr
      need libfaketime
      need_node_modules
      ;;
    *) die "unknown suite '$suite'. The suites are: unit portable e2e browser" ;;
  esac
done
build dev

passed=0 failed=0 skipped=0
for suite in "$@"; do
  say "Running the $suite tests"
  log=build/dev/$suite-tests.log
  status=0
  run_suite "$suite" 2>&1 | tee "$log" || status=$?
  good=$(count passed "$log") bad=$(count failed "$log")
  if ((bad == 0 && (status != 0 || good == 0))); then
    say "The $suite tests ended with status $status after $good passed; that counts as a failure"
    bad=1
  fi
  passed=$((passed + good)) failed=$((failed + bad)) skipped=$((skipped + $(count skipped "$log")))
done

if ((skipped)); then
  echo "$passed passed, $failed failed, $skipped skipped"
else
  echo "$passed passed, $failed failed"
fi
((failed == 0))
