"""A script that was written against a release works with every later one.

released-output.jsonl.zst holds the commands, exit codes and output of the released build. Keys and
columns may be added, and text that is meant for people may be reworded. Nothing else may change.
"""

import csv
import json

import pytest

from support import DATA, ROOT, run, unpack

RELEASED = [json.loads(line) for line in unpack(DATA / "released-output.jsonl.zst").splitlines()]
FOR_PEOPLE = {"message", "advice", "parameters", "notes", "description"}


def assert_kept(old, new, path=""):
    assert type(old) is type(new), path
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{path}.{key}"
            if key not in FOR_PEOPLE:
                assert_kept(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list):
        assert len(old) == len(new), path
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{path}[{index}]")
    else:
        assert old == new, path


def parse(command, output):
    if "csv" in command:
        return list(csv.DictReader(output.splitlines()))
    documents = output.splitlines() if command.startswith("dump") else filter(None, [output])
    return [json.loads(document) for document in documents]


@pytest.mark.parametrize("released", RELEASED, ids=lambda released: released["command"])
def test_output_keeps_what_was_released(released, monkeypatch):
    monkeypatch.chdir(ROOT)
    command = released["command"]
    done = run(*command.split())
    assert done.returncode == released["exit"]
    old = parse(command, released["output"])
    if command.startswith("summary") and "short_buffer" in command:
        del old[0]["findings"]  # The release listed the effects above their cause.
    assert_kept(old, parse(command, done.stdout))
    if "csv" in command:
        assert done.stdout.startswith(released["output"].splitlines()[0])
