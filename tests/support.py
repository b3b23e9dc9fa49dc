"""Where things are, and how to run the program."""

import ctypes
import importlib.util
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDNNLOG_BUILD", ROOT / "build")).resolve()
INPUTS = ROOT / "tests" / "inputs"
CORPUS = INPUTS / "corpus"
SAMPLES = ROOT / "samples"
REAL = INPUTS / "real"
DATA = ROOT / "tests" / "data"

REPORTED = Path(os.environ.get("CUDNNLOG_REPORTED", ROOT.parent / "shared/corpus/reported"))
NOT_REPORTED = "other people's logs are not in the repository; CUDNNLOG_REPORTED names their folder"

EXPECTED = json.loads((CORPUS / "expected.json").read_text())


def corpus_logs(*folders):
    return sorted(
        str(path.relative_to(CORPUS))
        for folder in folders
        for path in (CORPUS / folder).rglob("*.log*")
    )


def every_function(*versions):
    """Logs that between them call every function of those versions of cuDNN."""
    names = [f"versions/v{version}-legacy-fakehandle*" for version in versions]
    if "91900" in versions:
        names += ["versions/v91900-legacy-nogpu*", "h100/operations-919*", "h100/searches-919*"]
    logs = [log for name in names for log in sorted(CORPUS.glob(name))]
    return logs + [log for version in versions for log in DATA.glob(f"*-v{version}*")]


def corpus_file(name):
    """Skips the test if the name is under reported/, and those logs are not at hand."""
    if not name.startswith("reported/"):
        return CORPUS / name
    return REPORTED / Path(name).name if REPORTED.is_dir() else pytest.skip(NOT_REPORTED)


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"{module} is missing")


def needs_version(here, version):
    if not here["cudnn_version"].startswith(version):
        pytest.skip(f"this is known only of cuDNN {version}")


def run(*words, stdin=b"", env=None):
    done = subprocess.run(
        [BUILD / "cudnnlog", *map(str, words)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env={**os.environ, **(env or {})},
        check=False,
    )
    # Decoding strictly also checks that the output is always UTF-8.
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode in range(5), done.stderr
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def report(command, *words, **options):
    """A command's JSON, with its exit code under "exit"."""
    done = run(command, "--json", *words, **options)
    assert done.stdout, done.stderr
    return {**json.loads(done.stdout), "exit": done.returncode}


def summary(*words, **options):
    return report("summary", *words, **options)


def replay(*words, **options):
    return report("replay", *words, **options)


def plan(*words, **options):
    return report("replay", "--dry-run", *words, **options)


def dump(*words, **options):
    done = run("dump", "--json", *words, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def problems(result):
    """What was not ok in a replay, as text that pytest shows whole."""
    return "\n".join(
        f"{entry['outcome']}: call {entry['call']} {entry['function']}: {entry['message']}"
        for entry in result["results"][:10]
    )


def messages(entries):
    return "\n".join(entry["message"] for entry in entries)


def unpack(archive):
    """Through libzstd, since a GPU machine may lack the command."""
    packed, text = archive.read_bytes(), ctypes.create_string_buffer(256 << 20)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(text, len(text), packed, len(packed))
    assert size > 0
    return ctypes.string_at(text, size)


def wait_until(condition):
    for _ in range(600):
        if value := condition():
            return value
        time.sleep(0.1)
    pytest.fail("it did not happen in a minute")


def logging_into(log):
    """The environment in which a program writes a full cuDNN log."""
    return {
        **os.environ,
        "CUDNN_LOGLEVEL_DBG": "3",
        "CUDNN_LOGINFO_DBG": "1",
        "CUDNN_LOGDEST_DBG": str(log),
    }


def table_rows(kind):
    """The rows of the API tables by name: of a "function", an "operation" or a "constant"."""
    lines = subprocess.check_output([BUILD / "tests/list_rows"], text=True).splitlines()
    rows = [line.split("\t") for line in lines]
    return {row[1]: row[2:] for row in rows if row[0] == kind}


def relative_search_paths(program):
    """The entries of a binary's RPATH or RUNPATH that depend on the current folder."""
    section = subprocess.check_output(["readelf", "--dynamic", program], text=True)
    paths = re.findall(r"Library (?:rpath|runpath): \[(.*)\]", section)
    entries = [entry for path in paths for entry in path.split(":")]
    return [entry for entry in entries if not entry.startswith(("/", "$ORIGIN/"))]
