"""usage: seeds.py FOLDER. Writes small starting inputs for each harness, from the tree's logs."""

import bz2
import gzip
import itertools
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parent.parent))
import archives  # noqa: E402

import forms  # noqa: E402
import recorded  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]


def write(harness, inputs):
    folder = Path(sys.argv[1]) / harness
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)


files = [*sorted((ROOT / "samples").iterdir()), *sorted((ROOT / "tests/data").glob("*.*"))]
for pattern in [
    "versions/v[79]*-legacy-[fn]*",
    "versions/v8907-legacy-f*",
    "h100/operations-919.*",
    "h100/searches-919.*",
    "graphs/layernorm_training.*",
    "graphs/resample_max_pooling_nhwc_training.*",
    "graphs/sdpa_forward_paged_caches_decode_and_prefill.*",
    "graphs/sdpa_fp8_bprop.*",
    "graphs/woq_moe*",
    "failures/sticky_error-legacy.log",
    "failures/tensor_too_large.log",
]:
    files += sorted((ROOT / "tests/inputs/corpus").glob(pattern))
texts = [subprocess.check_output(["zstd", "-dcf", file]).decode() for file in files]
excerpts = {}
for text in texts:
    records = re.split(r"(?m)^(?=[IWE]! CuDNN)", text)
    for at, record in enumerate(records):
        kinds = (record.split("\n")[0], *sorted(set(re.findall(r"OPERATION_\w+", record))))
        excerpts.setdefault(kinds, "".join(records[at : at + 3]))
small = [excerpt.encode() for excerpt in excerpts.values() if len(excerpt) < 30000]
recorded_log = (ROOT / "tests/data/recorded_facts.log").read_bytes()

clean = (ROOT / "samples/wrong_shape.log").read_text().splitlines()[-80:]
pasted = ["\n".join(form(clean, Random(0))).encode() for form in itertools.chain(*forms.STAGES)]
write(
    "reader",
    [
        *small[::8],
        recorded_log,
        subprocess.check_output(
            ["zstd", "-dc", *(ROOT / "tests/data/recording-format2").glob("*.zst")]
        ),
        *pasted,
        gzip.compress(pasted[0], mtime=0),
        pasted[0].decode().encode("utf-16"),
    ],
)
members = {
    "rank0/cudnn.log": small[0],
    "rank1/cudnn-7.log.zst": archives.zstandard(small[1])[:-4],
    "rank1/unpacked-7-0001.log": bytes(600) + small[1],
    "rank1/recording.json": (ROOT / "tests/data/recording-format1/recording.json").read_bytes(),
    "rank1/values.safetensors": bytes(40),
    ".hidden": b"x",
    "inner.zip": archives.zip_of({"a.log.xz": lzma.compress(small[0])}),
}
packed = [pack(members) for pack in archives.PACKERS.values()]
write("archives", [*packed, archives.zstandard(packed[0]), bz2.compress(small[0])])
write("planner", [*small, recorded_log])
graphs = {graph for text in texts for graph in re.findall(r'val=(\{"cudnnVersion.*\});', text)}
by_kind = {frozenset(re.findall(r'"(\w+)":', graph)): graph for graph in sorted(graphs)}
write("graph_json", [graph.encode() for graph in by_kind.values()])
messages = [file.read_bytes() for file in sorted((ROOT / "tests/data/messages").glob("*.txt"))]
module = subprocess.check_output(["zstd", "-dc", ROOT / "tests/data/messages/xla-module.txt.zst"])
messages += [module, (ROOT / "tests/data/messages/console-status.log").read_bytes()]
write("messages", [*messages, *(text.encode() for text in texts if "ConvolutionParams" in text)])
write("reader/messages", messages)

# One graph each, without the lines that the reader passes over.
READ = re.compile(
    r'\{"context|Tensor named|Id: |Dim \[|Str \[|Datatype|Execut|PLAN_DESC|ERROR|Dump'
)
frontend_graphs = []
for file in sorted((ROOT / "tests/data/frontend").glob("*-fe.log.zst")):
    lines = subprocess.check_output(["zstd", "-dc", file]).decode().splitlines(keepends=True)
    frontend_graphs += re.split(r'(?m)^(?=\{"context)', "".join(filter(READ.search, lines)))
write("frontend_log", [graph.encode() for graph in frontend_graphs])
write("reader/frontend", [graph.encode() for graph in frontend_graphs[::4]])


def with_saved_values(log, sizes):
    """Gives the last call of a log a file in which each buffer has bytes of every value."""
    header, data = {}, b""
    for moment, (name, size) in itertools.product(("before", "after"), sizes.items()):
        span = [len(data), len(data) + size]
        header[f"{moment}/{name}"] = {"dtype": "U8", "shape": [size], "data_offsets": span}
        data += Random(size).randbytes(size)
    process, thread = re.findall(r"Process=(\d+); Thread=(\d+)", log)[-1]
    lines = [*recorded.digest("dQ", "after", 1), *recorded.values_file("values-1.safetensors")]
    log += recorded.facts(*recorded.returned(), *lines, process=process, thread=thread)
    text = json.dumps(header).encode()
    return log.encode() + b"\0" + len(text).to_bytes(8, "little") + text + data


attention = dict.fromkeys(["Q", "K", "V", "O", "dO", "dQ"], 3072) | {"bias": 1152, "stats": 96}
indexes = {"labels": 8, "devSeqLengths": 8, "loWinIdx": 8, "seq_len_kv": 32, "offsets_Q": 36}
backward = next(
    text
    for file, text in zip(files, texts, strict=True)
    if file.name.startswith("attention_backward")
)
with_indexes = [
    text.split("\n\n")[0] + "\n\n"
    for text in excerpts.values()
    if re.search(r"labels:|devSeqLengths|PAGED_CACHE", text.split("\n\n")[0])
]
write(
    "saved_values",
    [
        with_saved_values(backward, attention),
        *(with_saved_values(log, indexes) for log in with_indexes),
    ],
)
