"""A queue beneath a job that holds leases is refused; beneath an ORCHESTRATOR it runs."""

from support.machine import CTEST, INTERLOCK
from support.whole_evidence import assert_whole
from support.witness import Witness

INNER = "interlock_add_suite(inner COMMAND ${JOB} use:inner RESOURCES host:db)"


def output_of(checkout, name):
    (log,) = checkout.evidence.folder.glob(f"logs/*-{name}.1.log")
    return log.read_text()


def test_a_nested_queue_is_refused_at_once(machine):
    inner = machine.checkout(INNER, "inner")
    outer = machine.checkout(f"""
        interlock_add_suite(declared COMMAND {CTEST} --test-dir {inner.build})
        interlock_add_suite(driven COMMAND {INTERLOCK} run --test-dir {inner.build} PARALLEL_SAFE)
        interlock_add_suite(command COMMAND {INTERLOCK} exec --resource host:other -- true PARALLEL_SAFE)
        add_test(NAME ordinary COMMAND {CTEST} --test-dir {inner.build})
        add_test(NAME detached COMMAND setsid --fork --wait
                 env -i INTERLOCK_LOCK_DIR=$ENV{{INTERLOCK_LOCK_DIR}} {CTEST} --test-dir {inner.build})
    """)
    outer.ctest("-j4").expect("red")
    for name, state in assert_whole(outer.evidence).items():
        output = output_of(outer, name)
        assert state == "failed" and f"beneath the job '{name}'" in output and "ORCHESTRATOR" in output
    assert {span["name"]: span["exitCode"] for span in outer.evidence.spans}["driven"] == 2
    assert Witness(machine.board).started == [] and not inner.evidence.folder.exists()


def test_what_a_job_may_start_without_being_an_orchestrator(machine):
    inner = machine.checkout(INNER, "inner")
    outer = machine.checkout(f"""
        interlock_add_suite(lists COMMAND {CTEST} --test-dir {inner.build} -N)
        interlock_add_suite(plans COMMAND {INTERLOCK} plan --test-dir {inner.build})
        interlock_add_suite(elsewhere COMMAND {CTEST} --test-dir {inner.build}
                            ENVIRONMENT INTERLOCK_LOCK_DIR={machine.folder}/other-locks RESOURCES host:db)
    """)
    outer.ctest().expect(0)
    assert Witness(machine.board).started == ["inner"]


def test_a_ready_service_without_claims_may_start_a_queue(machine):
    checkout = machine.checkout(f"""
        string(JOIN " " job ${{JOB}})
        interlock_add_service(web READY_OUTPUT up COMMAND sh -c
            "${{job}} say:up await:ready && {INTERLOCK} exec -- ${{job}} post:nested && ${{job}} await:never")
        interlock_add_suite(user COMMAND ${{JOB}} post:ready await:nested DEPENDS_ON web PARALLEL_SAFE)
    """)
    checkout.ctest().expect(0)


def test_an_orchestrator_starts_queues_that_take_their_own_leases(machine):
    inner = machine.checkout(INNER.replace("use:inner", "use:inner sleep:0.05"), "inner")
    middle = machine.checkout(
        f"interlock_add_suite(middle COMMAND {CTEST} --test-dir {inner.build} ORCHESTRATOR)", "middle")
    outer = machine.checkout(f"""
        interlock_add_suite(deep COMMAND {INTERLOCK} run --test-dir {middle.build} ORCHESTRATOR)
        add_test(NAME direct COMMAND {CTEST} --test-dir {inner.build})
        set_tests_properties(direct PROPERTIES INTERLOCK_ORCHESTRATOR ON)
        interlock_add_suite(sibling COMMAND ${{JOB}} use:sibling sleep:0.05 PARALLEL_SAFE)
    """)
    evidence = machine.folder / "evidence"
    outer.ctest("-j3", env={"INTERLOCK_EVIDENCE_DIR": str(evidence)}).expect(0)
    Witness(machine.board).assert_apart("inner", "*")
    assert len(Witness(machine.board).uses("inner")) == 2
    assert set(assert_whole(outer.evidence).values()) == {"passed"}
    assert outer.evidence.queue["deep"]["resources"] == []
    assert not any(job["leaked"] for job in outer.evidence.jobs.values())

    parent = next(span for span in outer.evidence.spans if span["name"] == "deep")
    (child,) = middle.evidence.spans
    assert (child["traceId"], child["parentSpanId"]) == (parent["traceId"], parent["spanId"])


def test_an_orchestrator_may_run_other_jobs_of_its_own_tree(machine):
    checkout = machine.checkout(INNER + f"""
        interlock_add_suite(outer COMMAND {CTEST} -R inner ORCHESTRATOR)
    """)
    ctest = checkout.ctest("-R", "outer").expect(0)
    assert Witness(machine.board).started == ["inner"] and "1 job: 1 passed" in ctest.output


def test_an_orchestrator_never_runs_while_its_run_holds_leases(machine):
    inner = machine.checkout(INNER, "inner")
    body = f"""
        interlock_add_suite(setup COMMAND ${{JOB}} use:setup RESOURCES host:db HOLD_FOR_DEPENDENTS)
        interlock_add_suite(outer COMMAND {CTEST} --test-dir {inner.build} ORCHESTRATOR ${{NEEDS}})
        interlock_add_suite(user COMMAND ${{JOB}} use:user DEPENDS_ON setup PARALLEL_SAFE)
    """
    checkout = machine.checkout(body)
    checkout.ctest("-j4").expect(0)
    started = Witness(machine.board).started
    assert started in (["setup", "user", "inner"], ["inner", "setup", "user"])

    checkout.configure("-DNEEDS=DEPENDS_ON;setup").expect(0)
    assert "an ORCHESTRATOR cannot run while its run holds" in checkout.interlock("run").expect(2).output
    assert Witness(machine.board).started == started
