import json

import pytest

from support.export_rules import check_otlp, check_perfetto, otlp_attributes
from support.schemas import check_evidence

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture
def contended(machine):
    """A run with a service, two jobs side by side, a wait for another run, a failure and a blocked job."""
    checkout = machine.checkout("""
        interlock_add_service(server COMMAND ${JOB} say:up await:never READY_OUTPUT up)
        interlock_add_tool(left COMMAND ${JOB} post:left await:right PARALLEL_SAFE DEPENDS_ON server)
        interlock_add_tool(right COMMAND ${JOB} post:right await:left PARALLEL_SAFE)
        interlock_add_tool(train COMMAND ${JOB} say:secret-word env:TOKEN exit:3 ENVIRONMENT TOKEN=secret-word
                           RESOURCES host:gpu PARALLEL_SAFE DEPENDS_ON left right)
        interlock_add_suite(blocked COMMAND ${JOB} DEPENDS_ON train)
    """)
    other = machine.checkout("""
        interlock_add_suite(bench COMMAND ${JOB} post:held await:release RESOURCES host:gpu PARALLEL_SAFE)
    """, "other")
    holder = other.start_ctest()
    machine.wait_for("held")
    run = checkout.start_ctest("-j4", env={"TRACEPARENT": f"00-{TRACE}-{PARENT}-01"})
    checkout.wait_for_blockage("train")
    machine.post("release")
    holder.expect(0)
    run.expect("red")
    check_evidence(checkout.evidence)
    return checkout


def exported(checkout, form):
    text = checkout.interlock("export", "--format", form).expect(0).output
    assert "secret-word" not in text
    return json.loads(text)


def test_otlp_fits_the_schema_and_links_prerequisites(contended):
    spans = {span["name"]: span for span in check_otlp(exported(contended, "otlp"))}
    assert {name: span["spanId"] for name, span in spans.items()} == {
        span["name"]: span["spanId"] for span in contended.evidence.spans}
    assert sorted(spans) == ["left", "right", "server", "train"]
    assert {(span["traceId"], span["parentSpanId"]) for span in spans.values()} == {(TRACE, PARENT)}
    train = spans["train"]
    assert {link["spanId"] for link in train["links"]} == {spans["left"]["spanId"], spans["right"]["spanId"]}
    assert (train["status"]["code"], otlp_attributes(train)["process.exit.code"]) == (2, "3")
    assert "status" not in spans["left"]
    assert otlp_attributes(train["events"][0])["interlock.holder.job"] == "bench"


def test_perfetto_slices_nest_and_flows_bind(contended):
    slices, flows = check_perfetto(exported(contended, "perfetto"))
    named = {item["name"]: item for item in slices}
    jobs = sorted(item["name"] for item in slices if item["cat"] == "job")
    assert jobs == ["left", "right", "server", "train"]
    assert flows == [("left", "train"), ("right", "train"), ("server", "left")]
    wait = named["train waits for host:gpu"]
    assert wait["args"]["holder"]["job"] == "bench"
    assert wait["pid"] != named["train"]["pid"]


def test_a_run_without_spans_exports_none_and_a_format_is_required(machine):
    checkout = machine.checkout("add_test(NAME absent COMMAND /no/such/program)")
    checkout.ctest().expect("red")
    assert check_otlp(exported(checkout, "otlp")) == []
    assert check_perfetto(exported(checkout, "perfetto")) == ([], [])
    checkout.interlock("export").expect(2)
    checkout.interlock("export", "--format", "svg").expect(2)


@pytest.mark.parametrize("damage", [
    {"spanID": PARENT}, {"startTimeUnixNano": 1}, {"kind": "SPAN_KIND_INTERNAL"}, {"traceId": "CvdlGRbNQ92E"},
    {"attributes": [{"key": "a", "value": {"integerValue": "1"}}]},
])
def test_the_otlp_checker_refuses_what_receivers_would_ignore(damage):
    span = {"traceId": TRACE, "spanId": PARENT, "startTimeUnixNano": "1", "endTimeUnixNano": "2"}
    assert check_otlp({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}) == [span]
    with pytest.raises(AssertionError):
        check_otlp({"resourceSpans": [{"scopeSpans": [{"spans": [{**span, **damage}]}]}]})


@pytest.mark.parametrize("index, damage", [
    (0, {"dur": 25}), (2, {"ts": 15}), (3, {"cat": "x"}), (3, {"bp": ""}),
])
def test_the_perfetto_checker_refuses_overlaps_and_loose_flows(index, damage):
    track = {"pid": 1, "tid": 2, "cat": "c", "id": 1, "name": "n"}
    events = [{**track, "ph": "X", "ts": 0, "dur": 10}, {**track, "ph": "X", "ts": 20, "dur": 10},
              {**track, "ph": "s", "ts": 9}, {**track, "ph": "f", "ts": 20, "bp": "e"}]
    assert check_perfetto({"traceEvents": events})[1] == [("n", "n")]
    events[index].update(damage)
    with pytest.raises(AssertionError):
        check_perfetto({"traceEvents": events})
