"""usage: seeds.py FOLDER. Writes small starting inputs for each harness, from the tree's logs."""

import gzip
import itertools
import re
import subprocess
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parent.parent))
import forms  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]


def write(harness, inputs):
    folder = Path(sys.argv[1]) / harness
    folder.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / f"seed-{number}").write_bytes(content)


files = [*sorted((ROOT / "samples").iterdir()), *sorted((ROOT / "tests/data").glob("*.*"))]
texts = [subprocess.check_output(["zstd", "-dcf", file]).decode() for file in files]
excerpts = {}
for text in texts:
    records = re.split(r"(?m)^(?=[IWE]! CuDNN)", text)
    for at, record in enumerate(records):
        kinds = (record.split("\n")[0], *sorted(set(re.findall(r"OPERATION_\w+", record))))
        excerpts.setdefault(kinds, "".join(records[at : at + 3]))
small = [excerpt.encode() for excerpt in excerpts.values() if len(excerpt) < 30000]
recorded = (ROOT / "tests/data/recorded_facts.log").read_bytes()

clean = (ROOT / "samples/wrong_shape.log").read_text().splitlines()[-80:]
pasted = ["\n".join(form(clean, Random(0))).encode() for form in itertools.chain(*forms.STAGES)]
write(
    "reader",
    [*small[::8], recorded, *pasted, gzip.compress(pasted[0]), pasted[0].decode().encode("utf-16")],
)
write("planner", [*small, recorded])
graphs = {graph for text in texts for graph in re.findall(r'val=(\{"cudnnVersion.*\});', text)}
by_kind = {frozenset(re.findall(r'"(\w+)":', graph)): graph for graph in sorted(graphs)}
write("graph_json", [graph.encode() for graph in by_kind.values()])
messages = [file.read_bytes() for file in sorted((ROOT / "tests/data/messages").iterdir())]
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
