"""Runs the shell commands of examples/ci, each CI job in a folder of its own, with copies for artifacts."""

import os
import re
import shutil

import pytest
import yaml

from support import junit
from support.machine import CMAKE, INTERLOCK, ROOT, Evidence

pytestmark = pytest.mark.once
RECIPES = ROOT / "examples/ci"
PROJECT = """
    foreach(name a b c d)
      add_test(NAME ${name} COMMAND true)
    endforeach()
    add_test(NAME bad COMMAND false)
"""


def shell(machine, command, folder, env):
    path = os.pathsep.join([str(INTERLOCK.parent), str(CMAKE.parent), os.environ["PATH"]])
    return machine.start(["sh", "-ec", command], cwd=folder, env={**env, "PATH": path}).wait().status


def workspace(machine, name):
    return machine.checkout(PROJECT, name, enable=None, configure=False).source


def github(machine):
    jobs = yaml.safe_load((RECIPES / "github-actions.yml").read_text())["jobs"]
    matrix = jobs["shard"]["strategy"]["matrix"]["shard"]
    store = machine.folder / "artifacts"

    def run_job(job, folder, shard=None):
        def expand(text):
            return text.replace("${{ matrix.shard }}", str(shard)).replace(
                "${{ strategy.job-total }}", str(len(matrix)))

        env = {name: expand(value) for name, value in job.get("env", {}).items()}
        status = 0
        for step in job["steps"]:
            inputs = step.get("with")
            if status != 0 and step.get("if") != "${{ !cancelled() }}":
                continue
            if "run" in step:
                status = shell(machine, step["run"], folder, env) or status
            elif "upload-artifact" in step["uses"]:
                shutil.copytree(folder / expand(inputs["path"]), store / expand(inputs["name"]))
            elif "download-artifact" in step["uses"]:
                for artifact in store.glob(inputs["pattern"]):
                    shutil.copytree(artifact, folder / inputs["path"] / artifact.name)
        return status

    shards = [run_job(jobs["shard"], workspace(machine, f"runner-{shard}"), shard) for shard in matrix]
    return shards, run_job(jobs["report"], workspace(machine, "reporter")), store / "evidence"


def gitlab(machine):
    recipe = yaml.safe_load((RECIPES / "gitlab-ci.yml").read_text())
    reporter = workspace(machine, "reporter")
    shards = []
    for index in range(1, recipe["shard"]["parallel"] + 1):
        folder = workspace(machine, f"runner-{index}")
        env = {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": str(recipe["shard"]["parallel"])}
        shards.append(shell(machine, "\n".join(recipe["shard"]["script"]), folder, env))
        for path in recipe["shard"]["artifacts"]["paths"]:
            shutil.copytree(folder / path, reporter / path, dirs_exist_ok=True)
    status = shell(machine, "\n".join(recipe["report"]["script"]), reporter, {})
    shell(machine, "\n".join(recipe["report"]["after_script"]), reporter, {})
    return shards, status, (reporter / recipe["report"]["artifacts"]["reports"]["junit"]).parent


def jenkins(machine):
    def quoted_after(word):
        return re.findall(rf"\b{word} '(.*)'", (RECIPES / "Jenkinsfile").read_text())

    build, test, clean, merge, export = quoted_after("sh")
    reporter = workspace(machine, "reporter")
    assert shell(machine, clean, reporter, {}) == 0
    shards = []
    for shard in quoted_after("values")[0].split("', '"):
        folder = workspace(machine, f"agent-{shard}")
        env = {"SHARD": shard, "SHARDS": quoted_after("SHARDS =")[0]}
        shards.append(shell(machine, f"{build}\n{test}", folder, env))
        stashed = quoted_after("includes:")[0].removesuffix("/**")
        shutil.copytree(folder / stashed, reporter / stashed, dirs_exist_ok=True)
    status = shell(machine, merge, reporter, {})
    shell(machine, export, reporter, {})
    return shards, status, (reporter / quoted_after("junit")[0]).parent


@pytest.mark.parametrize("service", [github, gitlab, jenkins])
def test_a_recipe_reports_a_failure_in_one_shard(machine, service):
    shards, status, folder = service(machine)
    assert (sorted(shards), status) == ([0, 0, 1], 1)
    evidence = Evidence(folder)
    assert junit.outcomes(evidence, 1) == {
        "a": [], "b": [], "c": [], "d": [], "bad": ["failure", "rerunFailure"]}
    assert sum(event["ph"] == "X" and "bad" in event["name"]
               for event in evidence.read("perfetto.json")["traceEvents"]) >= 2
