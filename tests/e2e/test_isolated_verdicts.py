"""Tests from other files, run again with every job isolated. INTERLOCK_TEST_ISOLATED does that to all."""

import pytest

import test_hard_surroundings as hard

# pytest collects what a file imports.
from test_job_control import test_a_suspended_waiter_is_passed_and_later_takes_its_turn  # noqa: F401
from test_kinds_of_test import test_any_characters_in_names_and_arguments  # noqa: F401
from test_leftovers import test_a_serial_suite_starts_uses_and_stops_a_server  # noqa: F401
from test_nesting import (  # noqa: F401
    test_a_ready_service_without_claims_may_start_a_queue,
    test_an_orchestrator_may_run_other_jobs_of_its_own_tree,
)
from test_same_verdicts import (  # noqa: F401
    test_a_descriptor_at_or_above_the_limit_reaches_the_test,
    test_a_test_gets_its_surroundings,
    test_every_combination_of_ending_and_expression,
    test_fixtures_and_depends_keep_their_meaning,
    test_odd_values_and_deaths,
    test_output_is_matched_as_ctest_reads_it,
    test_programs_are_found_where_and_when_ctest_finds_them,
    test_repeats,
    test_the_timeout_signal_reaches_the_test,
    test_the_working_directory_of_tests_from_included_files,
)

pytestmark = pytest.mark.isolated


@pytest.fixture
def way():
    """`interlock exec` leaves no evidence that could show its sandbox."""
    return "ctest"


@pytest.mark.once
@hard.unsanitized
def test_with_few_descriptors_a_job_runs_in_its_sandbox_or_the_run_is_red(machine, way):
    hard.test_with_few_descriptors_a_job_runs_under_its_lease_or_the_run_is_red(machine, way)
