"""Prints docs/coverage.md from the API tables. It needs a build with the tests."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDNNLOG_BUILD", ROOT / "build"))

NO_ENGINE = "No: cuDNN 9.19 has no engine for it on Hopper. Its refusal is reproduced"
NOT_RUN = {
    "cudnnFusedOpsExecute": "No: always skipped. Its record lacks the plan, and the plan's record "
    "lacks the convolution descriptor",
    "SDPA_BWD": "No: cuDNN 9.19 neither finalizes it nor logs its contents. Attention's backward "
    "pass, as frameworks build it from matmul and pointwise operations, does run",
    "SIGNAL": NO_ENGINE,
    "EXPAND_BAND_MATRIX": NO_ENGINE,
    "CONTRACT_BAND_MATRIX": NO_ENGINE,
    "BLOCK_SCALE_QUANTIZE": NO_ENGINE,
}

INTRODUCTION = """\
# Coverage

What `replay` reissues, from the tables in `model/api/`. `python3 scripts/coverage.py` writes this
page. Tests fail if it is out of date, or if the installed headers have a function or a graph
operation without a row. Anything without a row is `skipped`, by name.

"Run" means that `scripts/test-gpu` replays it on an H100 with cuDNN 9.19, from the corpus or from a
log of `tests/programs/`. "No engine" holds for the graph that is tried there.
"""


def short(name: str) -> str:
    return name.removeprefix("CUDNN_BACKEND_OPERATION_").removesuffix("_DESCRIPTOR")


def table(title: str, header: str, rows: list[str]) -> str:
    rule = "|".join(["---"] * (header.count("|") + 1))
    return f"\n## {title}\n\n" + "".join(f"| {line} |\n" for line in [header, rule, *rows])


def page() -> str:
    listed = subprocess.check_output([BUILD / "tests/list_rows"], text=True)
    rows = [line.split("\t") for line in listed.splitlines()]
    functions = [row[1:5] for row in rows if row[0] == "function"]
    current = [
        f"`{name}` | {NOT_RUN.get(name, 'Yes')}"
        for name, kind, _, translation in functions
        if kind in ("compute", "search") and not translation
    ]
    operations = [
        f"`{short(row[1])}` | `{row[2]}` | {NOT_RUN.get(short(row[1]), 'Yes')}"
        for row in rows
        if row[0] == "operation"
    ]
    dropped = [f"`{name}` | `{to}`" for name, _, _, to in functions if to]
    others = [how for _, kind, how, to in functions if kind not in ("compute", "search") and not to]
    return (
        INTRODUCTION
        + table("Functions that compute or search", "Function | Run", current)
        + table("Graph operations", "Operation | `kind` | Run", operations)
        + table("Functions that newer versions dropped", "Logged | Called in its place", dropped)
        + "\nUnder `--cudnn` with a library that has them, they are called as they are. That is "
        "tested against\n7.6.5 and 8.9.7 without a GPU only. The translations of the RNN calls "
        "that compute, and of the\nalgorithm and size queries, are run.\n"
        f"\n## Set-up calls and queries\n\n{len(others) - others.count('never')} more functions "
        f"are reissued. Another {others.count('never')} only ask for versions, read a\ndescriptor "
        "back, or assemble one that is rebuilt whole from the call that uses it.\n"
    )


if __name__ == "__main__":
    print(page(), end="")
