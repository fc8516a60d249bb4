"""What still keeps a PARALLEL_SAFE job apart from others: its OUTPUTS, and RUN_SERIAL in its own run."""

import pytest

from support.witness import Witness


def two_generators(machine, first, second):
    checkout = machine.checkout(f"""
        file(MAKE_DIRECTORY ${{CMAKE_BINARY_DIR}}/s3cret/a ${{CMAKE_BINARY_DIR}}/s3cret/b)
        file(CREATE_LINK s3cret ${{CMAKE_BINARY_DIR}}/link SYMBOLIC)
        interlock_add_tool(first COMMAND ${{JOB}} use:first post:first-runs await:go
                           PARALLEL_SAFE OUTPUTS build/{first})
        interlock_add_tool(second COMMAND ${{JOB}} use:second PARALLEL_SAFE OUTPUTS build/{second})
    """)
    holder = checkout.start_ctest("-R", "first")
    machine.wait_for("first-runs")
    return checkout, holder


@pytest.mark.parametrize("first, second", [
    ("s3cret/a", "s3cret/b/../a/"), ("s3cret", "s3cret/a"), ("s3cret/a", "s3cret"), ("s3cret/a", "link/a"),
])
def test_jobs_whose_outputs_meet_take_turns(machine, first, second):
    checkout, holder = two_generators(machine, first, second)
    waiter = checkout.start_ctest("-R", "second")
    wait = checkout.wait_for_blockage("second")
    assert (wait["resource"], wait["holder"]["job"]) == ("build:outputs", "first")
    machine.post("go")
    holder.expect(0)
    waiter.expect(0)
    Witness(machine.board).assert_in_order("first", "second")
    for shared in ("tool-queue.json", "tool-trace.json"):
        assert "s3cret" not in (checkout.evidence.folder / shared).read_text()


def test_jobs_with_other_outputs_in_one_folder_overlap(machine):
    checkout, holder = two_generators(machine, "s3cret/a", "s3cret/b")
    checkout.ctest("-R", "second").expect(0)
    machine.post("go")
    holder.expect(0)
    Witness(machine.board).assert_together("first", "second")
    plan = checkout.interlock("plan", "--id", "tool:first").expect(0).output
    assert "/build/s3cret/a (exclusive, outputs)" in plan


def test_an_output_behind_a_link_that_leaves_the_build_tree_is_refused(machine):
    checkout = machine.checkout("""
        file(CREATE_LINK ${CMAKE_SOURCE_DIR} ${CMAKE_BINARY_DIR}/sources SYMBOLIC)
        interlock_add_tool(gen COMMAND true ALL PARALLEL_SAFE OUTPUTS build/sources/made.h)
    """)
    assert "only if all lie in the build tree" in checkout.ctest().expect("red").output


@pytest.mark.parametrize("through_run", [False, True])
def test_run_serial_is_still_alone_in_its_own_run(machine, through_run):
    checkout = machine.checkout("""
        foreach(name a b alone c d)
          add_test(NAME ${name} COMMAND ${JOB} use:${name} sleep:0.2)
          set_tests_properties(${name} PROPERTIES INTERLOCK_PARALLEL_SAFE ON)
        endforeach()
        set_tests_properties(alone PROPERTIES RUN_SERIAL ON)
    """)
    (checkout.interlock("run", "--jobs", "3") if through_run else checkout.ctest("-j3")).expect(0)
    Witness(machine.board).assert_apart("alone", "?")
