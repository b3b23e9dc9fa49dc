"""Puts the records of `record --light` and `--tensors` into a log that cuDNN wrote."""

import re

from graphs import Graph

from logs import array, record
from support import dump, run

NAME = "cudnnlogRecorderInternal"


def returned(name="SUCCESS"):
    return [f"returned: type=cudnnStatus_t; val=CUDNN_STATUS_{name} ({int(name != 'SUCCESS')});"]


def size(name, value):
    """A workspaceSize or a freeMemory."""
    return [f"{name}: type=size_t; val={value};"]


def override(uid, dims, strides):
    return [
        "override: type=struct:",
        f"    uid: type=int64_t; val={uid};",
        f"    dimA: type=int64_t; val={array(dims)};",
        f"    strideA: type=int64_t; val={array(strides)};",
    ]


def fault(progress="running", error="CUDA_ERROR_MISALIGNED_ADDRESS (716)"):
    return [
        "fault: type=struct:",
        f"    error: type=CUresult; val={error};",
        f'    progress: type=string; val="{progress}";',
    ]


def digest(buffer, moment, nans=0, infinities=0, values=1, most=4):
    """`values` is the hash."""
    return [
        "digest: type=struct:",
        f'    buffer: type=string; val="{buffer}";',
        f'    moment: type=string; val="{moment}";',
        f"    nanCount: type=uint64_t; val={nans};",
        f"    infCount: type=uint64_t; val={infinities};",
        "    least: type=double; val=-3.5;",
        f"    most: type=double; val={most};",
        f"    hash: type=uint64_t; val={values};",
    ]


def values_file(name):
    return [f'valuesFile: type=string; val="{name}";']


def facts(*lines, **trailer):
    """The recorder's record."""
    return record(NAME, *lines, **trailer)


def with_facts(log, facts_of=lambda call: None):
    """The text of the log at a path, with the recorder's record after each call.

    `facts_of` gets the call as `dump --json` gives it, and returns the lines of the record. If it
    returns None, the record holds only the status.
    """
    calls = [call for call in dump(log) if "Internal" not in call["function"]]
    raw = run("dump", "--raw", log).stdout
    pieces, open_calls = [], {}

    def end(thread):
        if call := open_calls.pop(thread, None):
            status = (call["status"] or "SUCCESS").removeprefix("CUDNN_STATUS_")
            lines = facts_of(call)
            lines = returned(status) if lines is None else lines
            pieces.append(facts(*lines, process=thread[0], thread=thread[1]))

    # The raw dump writes each call's records together, so its numbers may differ from the log's.
    renumbered = [call for call in dump("-", stdin=raw) if "Internal" not in call["function"]]
    opened = {new["call"]: old for new, old in zip(renumbered, calls, strict=True)}
    for number, text in enumerate(re.split(r"(?m)^(?=[IWE]! CuDNN)", raw)[1:], 1):
        if call := opened.get(number):
            if call["function"] == "cudnnGetErrorString":
                continue
            end((call["process"], call["thread"]))
            open_calls[call["process"], call["thread"]] = call
        pieces.append(text)
    for thread in list(open_calls):
        end(thread)
    return "".join(pieces)


def with_fault(log, **how):
    """The log, in which a kernel faults during its last computing call."""
    last = dump("--last", 1, log)[-1]["call"]
    return with_facts(log, lambda call: returned() + fault(**how) if call["call"] == last else None)


def executed_with(log, *lines):
    """The log, with these lines in the record of each execution of a graph."""
    return with_facts(
        log,
        lambda call: [*returned(), *lines] if call["function"] == "cudnnBackendExecute" else None,
    )


def overridable_matmul(path, flag):
    """Writes the log of relu(A times B) with 64 rows. Gives a function that overrides the rows."""
    graph = Graph()
    a, b = graph.tensor([1, 64, 64]), graph.tensor([1, 64, 64])
    c = graph.output(graph.pointwise("RELU_FWD", graph.matmul(a, b)))
    pack = "".join(
        f"i!         Uid={uid}: location=dev; addr={0x7F0000000000 + (int(uid) << 28):#x};\n"
        for uid in (a, b, c)
    )
    text = re.sub(r"(i! +Uid=\d+: location.*\n)+", pack, graph.log())
    path.write_text(text.replace('"tensors":', f'"{flag}":true,"tensors":'))

    def with_rows(count=None):
        blocks = [override(uid, [1, count, 64], [count * 64, 64, 1]) for uid in (a, c) if count]
        return executed_with(path, *sum(blocks, []))

    return with_rows
