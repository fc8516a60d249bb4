"""Checks C++ files for faults that compile and link: check_structure.py <file>...

Two types of one name break the one-definition rule, and the program crashes far from either. An include
that runs the wrong way undoes the folders' layering, and I/O in the engine puts it out of a unit test's
reach. It relies on the layout that clang-format gives.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{$")
TYPE = re.compile(r"(?:struct|class|union|enum class|enum) (?:\[\[\w+\]\] )?([\w:]+)(?: final)?(?:$| [:{])")
INCLUDE = re.compile(r'^#include "([\w-]+)/', re.MULTILINE)

# A folder of src/ or ctest-driver/ may include only those before it.
LAYERS = [
    "platform", "base", "lease", "plan", "evidence", "history", "engine", "process", "learn", "supervise",
    "catalog", "report", "display", "launcher", "model", "emit", "coordinator", "cli",
]
IMPURE = re.compile(
    r'#include "(?:platform/|base/(?:file|environment)|evidence/(?!event|run_record)'
    r'|lease/(?!board|claim|wait_))[^"]*"|#include <(?:[fio]+stream|cstdio|filesystem|thread|chrono|random)>'
    r"|\b(?:steady_now|wall_now|random_hex|fmt::print|fs::\w+)"
)


def shared_types(source: str) -> Iterator[str]:
    """The qualified names of the types that are defined outside anonymous namespaces."""
    scopes: list[str] = []
    for line in source.splitlines():
        if opened := NAMESPACE.match(line):
            scopes.append(opened[1])
        elif line.startswith("}  // namespace"):
            scopes.pop()
        elif (defined := TYPE.match(line)) and all(scopes):
            yield "::".join([*scopes, defined[1]])


def name_clashes(sources: dict[Path, str]) -> set[str]:
    faults = set()
    for other_platform in ("-posix", "-win32"):
        homes = defaultdict(list)
        for path, source in sources.items():
            if not path.stem.endswith(other_platform):
                for name in shared_types(source):
                    homes[name].append(str(path))
        for name, paths in homes.items():
            if len(paths) > 1:
                faults.add(f"{name} is defined in {' and '.join(paths)}")
    return faults


def layering_faults(sources: dict[Path, str]) -> set[str]:
    faults = set()
    for path, source in sources.items():
        if path.parts[0] not in ("src", "ctest-driver") or len(path.parts) < 3:
            continue
        folder = path.parts[1]
        if folder not in LAYERS:
            faults.add(f"{path.parent} has no place in LAYERS of scripts/check_structure.py")
            continue
        for used in set(INCLUDE.findall(source)) - set(LAYERS[:LAYERS.index(folder) + 1]):
            faults.add(f"{path} includes {used}/, which is not below {folder}/")
        if folder == "engine":
            faults |= {f"{path} must do no I/O and read no clock: {use}" for use in IMPURE.findall(source)}
    return faults


def main() -> None:
    sources = {Path(name): Path(name).read_text(encoding="utf-8") for name in sys.argv[1:]}
    sys.exit("\n".join(sorted(name_clashes(sources) | layering_faults(sources))) or None)


main()
