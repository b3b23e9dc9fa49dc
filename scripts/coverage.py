"""Prints docs/coverage.md from the API tables. It needs a build with the tests."""

import os
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDNNLOG_BUILD", ROOT / "build"))

NO_ENGINE = "No: cuDNN 9.19 has no engine for it on Hopper. Its refusal is reproduced"
NOT_RUN = {
    "cudnnFusedOpsExecute": "No: always skipped. Its record lacks the plan, and the plan's record "
    "lacks the convolution descriptor",
    "SDPA_BWD": "No: cuDNN 9.19 does not finalize it. It is rebuilt without a GPU. Attention's "
    "backward pass, as frameworks build it from matmul and pointwise operations, does run",
    "SIGNAL": NO_ENGINE,
    "EXPAND_BAND_MATRIX": NO_ENGINE,
    "CONTRACT_BAND_MATRIX": NO_ENGINE,
    "BLOCK_SCALE_QUANTIZE": NO_ENGINE,
}

INTRODUCTION = """\
# Coverage

This page lists what `replay` can reissue. `python3 scripts/coverage.py` writes it from the tables
in `model/api/`. Tests fail if it is out of date, or if the headers of cuDNN {newest} have a
function, a graph operation, an operation's attribute or a data type without a row. A call that
needs a missing row is `skipped`, and the report names what is missing.

"Run" means that `scripts/test-gpu` replays it on an H100 with cuDNN 9.19, from the corpus or from a
log of `tests/programs/`. "No engine" holds for the graph that is tried there.

Nothing that is newer than 9.19 has been run on a GPU. Those operations and attributes are "rebuilt
without a GPU": cuDNN {newest} logs a graph that has them, the graph is made again from that log,
and cuDNN logs the same again.
"""

NO_REFERENCE = """
## Operations without a reference

`replay --check` has no [reference](checks.md) for these functions and graph operations, so they get
only its other checks:

{names}

These cases of other operations have no reference either. A report names each call that was not
compared.

- Any graph: complex numbers, FP8 E5M3, and tensors that cuDNN has reordered.
- Norms: a batch norm across GPUs, finalizing a batch norm in inference, and a fused legacy call
  whose alpha is not 1 or whose beta is not 0. Also a group norm, for which cuDNN 9.19 offers no
  engine on an H200.
- Attention: a block mask, and the single backward operation if its subgraph does more than mask and
  add.
- Other graphs: resampling by interpolation, a grouped matmul that scatters, and a reduction by
  groups or by a subgraph.
- RNNs: the padding, empty sequences, and a skipped input that has a bias. With dropout, the
  backward calls; of the forward call, only the first layer's final states and the range of the
  other hidden states are compared.
- CTC: sequences with no labels, a label out of range or no alignment. Gradients after a sequence's
  end, or if cuDNN does not apply the softmax.
- Other legacy calls: LRN's backward call with an even window, a reduction's indexes,
  `CUDNN_OP_TENSOR_NOT`, folding, and a grid with a single row or column. Of dropout, each element
  only has to be 0 or x / (1 - p).

The reference for RoPE follows NVIDIA's documentation, and has not been compared with cuDNN on a
GPU.
"""

NEWER = """
## Attributes, types and knobs that are newer than 9.19

None of these has been run on a GPU, and the knobs have not been given to an engine. The attributes
of the newer operations above are not repeated. An older cuDNN still makes a graph in which they
have their default values, and it gets a constant tensor's value through the variant pack.
Otherwise the call is `skipped`, and the reason names the version that it needs.

| Since | Names |
|---|---|
"""
# These choose an engine or report a result. No record of a graph has them, so a replay leaves them.
NOT_SET = ("ENGINEHEUR_", "KERNEL_CACHE_", "CUDA_GRAPH_RETENTION", "OPERATIONGRAPH_MODE")


def short(name: str) -> str:
    return name.removeprefix("CUDNN_BACKEND_OPERATION_").removesuffix("_DESCRIPTOR")


def table(title: str, header: str, rows: list[str]) -> str:
    rule = "|".join(["---"] * (header.count("|") + 1))
    return f"\n## {title}\n\n" + "".join(f"| {line} |\n" for line in [header, rule, *rows])


def release(version: int) -> str:
    return f"{version // 10000}.{version // 100 % 100}"


def operation_status(name: str, since: dict[str, int]) -> str:
    if name in since:
        return f"No: it needs cuDNN {release(since[name])}. It is rebuilt without a GPU"
    return NOT_RUN.get(short(name), "Yes")


def newer_constants(constants: list[list[str]], since: dict[str, int]) -> str:
    operations = [f"_{short(name)}_" for name in since if name.startswith("CUDNN_BACKEND_OP")]
    names: dict[int, dict[str, str]] = {}
    for _, name, number, _ in constants:
        wanted = name.startswith(("CUDNN_ATTR_", "CUDNN_DATA_", "CUDNN_KNOB_", "CUDNN_POINTWISE_"))
        parts = [*NOT_SET, *(f"OPERATION{part}" for part in operations)]
        if wanted and name in since and not any(part in name for part in parts):
            brief = name.removeprefix("CUDNN_").removeprefix("ATTR_").removeprefix("OPERATION_")
            # Of two names for one attribute, the first is enough.
            names.setdefault(since[name], {}).setdefault(name[:10] + number, f"`{brief}`")
    return "".join(f"| {release(v)} | {', '.join(names[v].values())} |\n" for v in sorted(names))


def without_reference(rows: list[list[str]]) -> str:
    names = [f"`{short(row[1])}`" for row in rows if row[0] == "no_reference"]
    return textwrap.fill(", ".join(names) + ".", width=100)


def page() -> str:
    listed = subprocess.check_output([BUILD / "tests/list_rows"], text=True)
    rows = [line.split("\t") for line in listed.splitlines()]
    functions = [row[1:5] for row in rows if row[0] == "function"]
    constants = [row for row in rows if row[0] == "constant"]
    since = {name: int(version) for _, name, _, version in constants if version != "0"}
    newest = (ROOT / ".ci/newest-cudnn.txt").read_text().split("==")[1].rsplit(".", 2)[0]
    current = [
        f"`{name}` | {NOT_RUN.get(name, 'Yes')}"
        for name, kind, _, translation in functions
        if kind in ("compute", "search") and not translation
    ]
    operations = [
        f"`{short(row[1])}` | `{row[2]}` | {operation_status(row[1], since)}"
        for row in rows
        if row[0] == "operation"
    ]
    dropped = [f"`{name}` | `{to}`" for name, _, _, to in functions if to]
    others = [how for _, kind, how, to in functions if kind not in ("compute", "search") and not to]
    return (
        INTRODUCTION.format(newest=newest)
        + table("Functions that compute or search", "Function | Run", current)
        + table("Graph operations", "Operation | `kind` | Run", operations)
        + NO_REFERENCE.format(names=without_reference(rows))
        + NEWER
        + newer_constants(constants, since)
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
