"""The export formats, read back by the programs that they are for."""

import csv
import io
import json
import shutil
import subprocess

import pytest

from logs import record, scale, status, traceback
from support import CORPUS, SAMPLES, run, summary

WRONG_SHAPE = SAMPLES / "wrong_shape.log"
HOSTILE = '"]; x [label=<b>&amp;\\N</script>\x1b[2J'

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def export(form, *words, **options):
    done = run("export", "--to", form, *words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def drawing(*words, **options):
    """The nodes' texts as Graphviz draws them, and the edges between those."""
    source = export("dot", *words, **options)
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=source, text=True))
    nodes = [
        "\n".join(step["text"] for step in node["_ldraw_"] if step["op"] == "T")
        for node in graph.get("objects", [])
    ]
    return nodes, [(nodes[e["tail"]], nodes[e["head"]], e) for e in graph.get("edges", [])]


def table(*words, **options):
    return list(csv.DictReader(io.StringIO(export("csv", *words, **options))))


def test_csv_is_the_operations_table():
    (row,) = table(SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert (row["call"], row["kind"], row["type"]) == ("9", "convolution_backward_filter", "half")
    assert (row["workspace"], row["engine"], row["trial"]) == ("2754704", "", "no")


def test_csv_cell_is_never_a_formula():
    log = WRONG_SHAPE.read_text().replace("val=CUDNN_CONVOLUTION_FWD_ALGO", 'val==1+"2",')
    assert table("-", stdin=log)[0]["algorithm"].startswith('\'=1+"2",')


def test_trace_has_a_track_a_thread_and_marks_the_failure():
    log = scale(thread=7) + scale(thread=8) + status("cudnnGetErrorString", "BAD_PARAM", thread=8)
    trace = json.loads(export("trace", "-", stdin=log))
    events = trace["traceEvents"]
    assert [(e["tid"], e["ts"]) for e in events if e.get("cat") == "computing"] == [
        (7, 1767323045000006),
        (8, 1767323045000006),
    ]
    assert [(e["tid"], e["args"]["call"]) for e in events if e["ph"] == "i"] == [(8, 2)]
    assert "on the host" in trace["otherData"]["note"]


def test_trace_counts_calls_without_a_time():
    trace = json.loads(export("trace", "-", stdin=scale().replace("2026-01-02T", "then ")))
    assert (trace["traceEvents"], trace["otherData"]["calls_without_time"]) == ([], 1)


def test_trace_keeps_text_as_text():
    log = scale() + traceback("cudnnScaleTensor", "BAD_PARAM", HOSTILE)
    events = json.loads(export("trace", "-", stdin=log))["traceEvents"]
    assert events[-1]["args"]["reason"] == summary("-", stdin=log)["failures"][0]["reason"]


@needs_graphviz
def test_dot_folds_repeats_and_infers_flow_from_address_and_size():
    log = scale((2, 4, 8, 8)) * 3 + scale((4, 2, 8, 8)) + scale((1, 1, 1, 8))
    nodes, edges = drawing("-", stdin=log)
    assert nodes[0].startswith("3 x ") and any(node.startswith("2x4x8x8 float") for node in nodes)
    flows = [(a, b) for a, b, edge in edges if " to " in edge.get("label", "")]
    assert [("call 1" in a, "call 4" in b) for a, b in flows] == [(True, True)]


@needs_graphviz
def test_dot_of_one_graph_execution_shows_its_operations():
    nodes, edges = drawing("--last", 1, SAMPLES / "convolution_graph.log")
    operations = [node for node in nodes if "uid " not in node]
    assert operations == ["convolution_forward", "add", "add", "relu_fwd"]
    assert [head for tail, head, _ in edges if tail == "relu_fwd"] == [
        "y\nuid 121\n4x32x28x28 half NHWC"
    ]
    assert len(edges) == 11


@needs_graphviz
def test_dot_keeps_text_as_text():
    text = 'x"]y[label=<b>&amp\\N'
    log = WRONG_SHAPE.read_text().replace("val=CUDNN_CONVOLUTION_FWD_ALGO", "val=" + text)
    nodes, _ = drawing("-", stdin=log)
    assert len(nodes) == len(drawing(WRONG_SHAPE)[0])
    assert sum(text in node for node in nodes) == 1


@needs_graphviz
def test_dot_of_an_autotuned_resnet_has_a_node_for_each_operation_used():
    nodes, _ = drawing(CORPUS / "h200/resnet18_benchmark.log.zst")
    assert len(nodes) == 42 + 1


def test_page_stays_small():
    log = "".join(scale((2, 4, 8, n + 1), thread=n % 50) for n in range(25000))
    page = export("html", "-", stdin=log)
    assert len(page) < 1_000_000 and "23,000 more rows" in page


@pytest.mark.parametrize(
    "time", ["1970-01-01T00:00:00.0", "9999-01-01T00:00:00.0", "2026-01-02T03:04:05inf"]
)
def test_timeline_takes_any_time(time):
    log = scale() + scale().replace("2026-01-02T03:04:05.000006", time)
    assert 'class="computing"' in export("html", "-", stdin=log)


def test_terminal_gets_no_control_characters(tmp_path):
    log = tmp_path / "a\x1b]0;title\x07.log"
    log.write_text(scale() + traceback("cudnnScaleTensor", "BAD_PARAM", "\x1b]0;x\x07"))
    for words in (["summary", log], ["diff", log, WRONG_SHAPE], ["export", "--to=csv", log]):
        text = run(*words).stdout
        assert text and "\x1b" not in text and "\x07" not in text


def test_output_file(tmp_path):
    assert export("csv", "-o", tmp_path / "out.csv", WRONG_SHAPE) == ""
    assert (tmp_path / "out.csv").read_text() == export("csv", WRONG_SHAPE)


def test_output_never_replaces_the_log_and_a_failure_leaves_nothing(tmp_path):
    log = tmp_path / "cudnn.log"
    log.write_text(record("cudnnGetVersion"))
    assert run("export", "--to", "csv", "-o", log, tmp_path).returncode == 2
    assert run("export", "--to", "csv", "-o", tmp_path / "out", tmp_path / "no").returncode == 2
    assert list(tmp_path.iterdir()) == [log] and log.read_text() == record("cudnnGetVersion")


@pytest.mark.parametrize("words", [[], ["--to", "pdf"], ["--to", "csv", "-o", "/dev/full"]])
def test_wrong_use(words):
    done = run("export", *words, WRONG_SHAPE)
    assert done.returncode == 2 and done.stderr
