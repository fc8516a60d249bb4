"""What the receivers of an export demand of it."""
import collections
import json
import pathlib
import subprocess


def without_empty_lists(value):
    """Protobuf cannot tell an empty repeated field from an absent one."""
    if isinstance(value, dict):
        return {key: without_empty_lists(item) for key, item in value.items() if item != []}
    return [without_empty_lists(item) for item in value] if isinstance(value, list) else value


def check_otlp(request):
    """Returns the spans, once every key and type has survived opentelemetry-proto's own messages."""
    script = pathlib.Path(__file__).with_name("otlp_round_trip.cjs")
    result = subprocess.run(["node", script], input=json.dumps(request), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == without_empty_lists(request)
    spans = [span for resource in request["resourceSpans"] for scope in resource["scopeSpans"]
             for span in scope["spans"]]
    for span in spans:
        assert (len(span["traceId"]), len(span["spanId"])) == (32, 16)
        assert int(span["traceId"], 16) and int(span["spanId"], 16)
        assert int(span["startTimeUnixNano"]) <= int(span["endTimeUnixNano"])
    return spans


def otlp_attributes(item):
    return {entry["key"]: next(iter(entry["value"].values())) for entry in item["attributes"]}


def check_nesting(track):
    open_ends = []
    for event in sorted(track, key=lambda event: (event["ts"], -event["dur"])):
        assert event["ts"] >= 0 and event["dur"] > 0
        open_ends = [end for end in open_ends if end > event["ts"]]
        end = event["ts"] + event["dur"]
        assert all(end <= outer for outer in open_ends), "slices of one track overlap without nesting"
        open_ends.append(end)


def check_perfetto(trace):
    """Returns the slices, and each flow as the names of the two slices that it binds."""
    tracks = collections.defaultdict(list)
    flows = collections.defaultdict(list)
    for event in trace["traceEvents"]:
        assert event["ph"] in ("M", "X", "s", "f")
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
        elif event["ph"] != "M":
            flows[event["id"], event["cat"], event["name"]].append(event)
    for track in tracks.values():
        check_nesting(track)

    def enclosing(event):
        names = [item["name"] for item in tracks.get((event["pid"], event["tid"]), [])
                 if item["ts"] <= event["ts"] < item["ts"] + item["dur"]]
        assert len(names) == 1, "a flow does not lie in exactly one slice"
        return names[0]

    bound = []
    for events in flows.values():
        assert [event["ph"] for event in events] == ["s", "f"]
        start, finish = events
        assert start["ts"] <= finish["ts"] and finish.get("bp") == "e"
        bound.append((enclosing(start), enclosing(finish)))
    return [item for track in tracks.values() for item in track], sorted(bound)
