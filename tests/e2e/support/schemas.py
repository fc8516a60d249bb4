"""Checks evidence against the schemas under docs/schemas."""

import json

import jsonschema

from support.machine import ROOT

FILES = {"tool-plan.json": "plan", "tool-queue.json": "queue", "tool-trace.json": "trace", "run.json": "run"}


def check_schema(name, document):
    """Returns the document, if it is valid."""
    folder = ROOT / "docs/schemas"
    schema = json.loads((folder / f"{name}.schema.json").read_text().replace("common.schema.json#", "#"))
    schema.setdefault("$defs", {}).update(json.loads((folder / "common.schema.json").read_text())["$defs"])
    jsonschema.Draft202012Validator(schema).validate(document)
    return document


def check_evidence(evidence):
    """Checks every JSON file of a finished run, and each line of its journal."""
    for file, name in FILES.items():
        check_schema(name, evidence.read(file))
    for line in (evidence.folder / "journal.jsonl").read_text().split("\n")[:-1]:
        check_schema("journal", json.loads(line))
