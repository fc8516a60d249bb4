"""Checks C++ files for two faults that compile and link: check_structure.py <file>...

Two types of one name break the one-definition rule, and the program crashes far from either. An include
cycle between the folders of src/ undoes their layering. It relies on the layout that clang-format gives.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

NAMESPACE = re.compile(r"namespace ([\w:]*) ?\{$")
TYPE = re.compile(r"(?:struct|class|union|enum class|enum) (?:\[\[\w+\]\] )?([\w:]+)(?: final)?(?:$| [:{])")
INCLUDE = re.compile(r'^#include "([\w-]+)/', re.MULTILINE)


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


def include_cycles(sources: dict[Path, str]) -> set[str]:
    uses: dict[str, set[str]] = defaultdict(set)
    for path, source in sources.items():
        if path.parts[0] == "src":
            uses[path.parts[1]] |= set(INCLUDE.findall(source)) - {path.parts[1]}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return {f"these folders of src/ include each other: {' -> '.join(reversed(error.args[1]))}"}
    return set()


def main() -> None:
    sources = {Path(name): Path(name).read_text(encoding="utf-8") for name in sys.argv[1:]}
    sys.exit("\n".join(sorted(name_clashes(sources) | include_cycles(sources))) or None)


main()
