"""The graphs that the newest cuDNN logs, given to the commands as if they had been executed."""

import json
import re

import pytest

from exported import compile_program, export_program, needs_headers
from libraries import newest_log, other_cudnn
from logs import HANDLE, record
from support import messages, plan, report, summary


def tensors_of(item):
    """Those of subgraphs and of ragged offsets too."""
    if isinstance(item, dict) and "dim" in item:
        yield item
    for child in item.values() if isinstance(item, dict) else item if type(item) is list else []:
        yield from tensors_of(child)


def execution(text):
    """Most of these graphs have no engine without a GPU, so only their JSON is cuDNN's own."""
    bound = [
        t for t in tensors_of(json.loads(text)) if not t["isVirtual"] and "constValue" not in t
    ]
    uids = sorted({int(tensor["name"]) for tensor in bound})
    with_engine = text.removesuffix("}") + ',"engine":{"engineId":1}}'
    return record(
        "cudnnBackendExecute",
        HANDLE,
        "variantPack: type=CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:",
        *(f"    Uid={uid}: location=dev; addr={0x7F0000000000 + (uid << 24):#x};" for uid in uids),
        "    Workspace: location=dev; addr=0x7f1000000000;",
        version=92900,
    ) + record(
        "cudnnBackendExecuteGraphVisualize", f"apiLog: type=json; val={with_engine};", version=92900
    )


@pytest.fixture(scope="module")
def executions(tmp_path_factory):
    log = newest_log(tmp_path_factory.mktemp("newest") / "log").read_text()
    graphs = re.findall(r"FinalizeGraphVisualize.*\n.*type=json; val=(.*);", log)
    assert len(graphs) > 25
    return [execution(graph) for graph in graphs]


def test_all_are_described_and_planned(executions):
    log = "".join(executions)
    kinds = {operation["kind"] for operation in summary("-", stdin=log)["operations"]}
    assert {"attention_forward", "attention_backward", "rope_forward", "softmax"} <= kinds
    result = plan("-", stdin=log)
    assert result["skipped"] == []
    assert result["functions"] == {"cudnnBackendExecute": len(executions)}


def test_what_attention_nests_is_read(executions):
    operations = summary("-", stdin="".join(executions))["operations"]
    masked = [entry for entry in operations if entry.get("attention", {}).get("causal")]
    assert [entry["kind"] for entry in masked] == ["attention_forward", "attention_backward"]
    for entry in masked:
        assert entry["parameters"] == (
            "batch 2, 4 heads, 128 queries x 128 keys, head size 64, causal, padded, "
            "added bias or mask, sink, unknown scale, dropout 0.125"
        )
        assert {"Q", "bias", "sink", "seed"} <= {tensor["name"] for tensor in entry["tensors"]}


@needs_headers
def test_their_program_compiles(executions, tmp_path):
    source = export_program(tmp_path, "-", stdin="".join(executions))
    assert "CUDNN_ATTR_OPERATION_SDPA_FWD_SUBGRAPH," in source.read_text()
    compile_program(source, f"-I{other_cudnn('_NEWEST')}/nvidia/cudnn/include")


def test_a_graph_without_its_json_states_what_that_had(tmp_path):
    log = newest_log(tmp_path / "log", "rope_backward").read_text()
    log = re.sub(r"(?m)^I! .*GraphVisualize.*\n(i!.*\n)+", "", log)
    before, _, after = log.rpartition("CUDNN_STATUS_SUCCESS (0)")
    result = plan("-", stdin=before + "CUDNN_STATUS_NOT_SUPPORTED (3000)" + after)
    assert "ROPE_BWD_OUTPUT_SCALE were left unset" in messages(result["assumed"])


def test_diff_looks_inside_a_subgraph(executions, tmp_path):
    masked = next(text for text in executions if "SDPA_FWD" in text and '"subgraph"' in text)
    (tmp_path / "a").write_text(masked)
    (tmp_path / "b").write_text(masked.replace("CMP_GE", "CMP_GT"))
    assert report("diff", tmp_path / "a", tmp_path / "a")["exit"] == 0
    assert report("diff", tmp_path / "a", tmp_path / "b")["exit"] == 1
