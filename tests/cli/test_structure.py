"""The layers keep their order, and no two files depend on each other in a circle."""

import graphlib
import json
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from support import BUILD, ROOT


def compilations():
    """The compiler's command for each source file of the program."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    sources = {Path(entry["file"]).resolve().relative_to(ROOT): entry for entry in entries}
    # Every build compiles the stand-in, and only one without the worker links it.
    if Path("replay/worker/worker.c") in sources:
        del sources[Path("replay/worker/worker_missing.c")]
    return {path: entry for path, entry in sources.items() if path.parts[0] not in OUTSIDE}


OUTSIDE = ("tests", "benchmarks")


def module(path):
    """A source file and its header are one module."""
    return str(Path(path).with_suffix(""))


def symbols(entry, option):
    words = shlex.split(entry["command"])
    output = Path(entry["directory"]) / words[words.index("-o") + 1]
    return subprocess.check_output(
        ["nm", "--just-symbols", "-g", option, output], text=True
    ).split()


def dependencies():
    """For each module, those whose headers it includes or whose symbols it uses."""
    needs = defaultdict(set)
    sources = compilations()
    owners = {
        symbol: module(path)
        for path, entry in sources.items()
        for symbol in symbols(entry, "--defined-only")
        if not symbol.startswith(("_", "DW."))
    }
    for path, entry in sources.items():
        used = symbols(entry, "--undefined-only")
        needs[module(path)] |= {owners[symbol] for symbol in used if symbol in owners}
    for folder in {path.parts[0] for path in sources}:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".c", ".h", ".cu", ".cuh"):
                included = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
                needs[module(path.relative_to(ROOT))] |= set(map(module, included))
    return {name: used - {name} for name, used in needs.items()}


def test_no_files_depend_on_each_other_in_a_circle():
    needs = dependencies()
    assert "model/calls/call" in needs["model/job/job"] | needs["model/calls/assembler"]
    graphlib.TopologicalSorter(needs).prepare()


def test_no_two_files_define_one_name():
    """Between static libraries the linker would silently take either."""
    owners = defaultdict(list)
    for path, entry in compilations().items():
        words = shlex.split(entry["command"])
        output = Path(entry["directory"]) / words[words.index("-o") + 1]
        listed = subprocess.check_output(["nm", "-g", "--defined-only", output], text=True)
        for name in re.findall(r" [TDBR] ([a-z]\w*)$", listed, re.MULTILINE):
            owners[name].append(str(path))
    assert len(owners) > 500
    assert {name: paths for name, paths in owners.items() if len(paths) > 1} == {}


@pytest.mark.parametrize(
    ("source", "header", "compiles"),
    [
        ("model/calls/call.c", "parser/records/record.h", True),
        ("model/calls/call.c", "model/job/job.h", False),
        ("record/recorder.c", "report/formats/json.h", False),
        ("analysis/diff/side.c", "replay/plan/plan.h", False),
    ],
)
def test_a_layer_sees_only_the_layers_below_it(source, header, compiles):
    words = shlex.split(compilations()[Path(source)]["command"])
    command = [*words[: words.index("-o")], "-fsyntax-only", "-x", "c", "-"]
    done = subprocess.run(command, input=f'#include "{header}"\n', text=True, cwd=BUILD)
    assert (done.returncode == 0) == compiles
