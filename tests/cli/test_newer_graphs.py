"""What a plan makes of attributes that are new, unknown or never logged."""

import re

import pytest

from exported import compile_program, export_program, needs_headers
from libraries import other_cudnn
from logs import record
from support import DATA, SAMPLES, messages, plan, run

WITH_JSON = (DATA / "constant_tensor.log").read_text()
TREE_ONLY = (SAMPLES / "convolution_graph.log").read_text()
OVERRIDDEN = "the shapes and strides that a variant pack overrides are not logged"


def planned(log):
    result = plan("-", stdin=log)
    return result["verdict"], messages(result["skipped"]), messages(result["assumed"])


def with_field_before(log, name):
    changed = re.sub(rf"(?m)^(i! +)(?={name}: )", r"\1novel: type=int; val=42;\n\1", log)
    assert changed != log
    return changed


@pytest.mark.parametrize("log", [WITH_JSON, TREE_ONLY], ids=["json", "tree"])
def test_known_attributes_need_no_assumption(log):
    assert planned(log) == ("planned", "", "")


@pytest.mark.parametrize(
    ("key", "owner"),
    [
        ("ptrAlignment", "tensor "),
        ("operation", "CUDNN_BACKEND_OPERATION_"),
        ("tensors", "the graph"),
        ("operationGraph", "the graph"),
        ("engineId", "the engine"),
    ],
)
def test_an_unknown_key_of_the_json_is_refused(key, owner):
    verdict, skipped, _ = planned(WITH_JSON.replace(f'"{key}":', f'"novel":[4,2],"{key}":'))
    assert verdict == "incomplete"
    assert f'does not know the attribute "novel" of {owner}' in skipped and "[4,2]" in skipped


@pytest.mark.parametrize("log", [WITH_JSON, TREE_ONLY], ids=["json", "tree"])
@pytest.mark.parametrize(
    ("field", "owner"),
    [
        ("isVirtual", "tensor "),
        ("yDesc", "CUDNN_BACKEND_OPERATION_"),
        ("operation", "the graph"),
        ("engine_id", "the engine"),
    ],
)
def test_an_unknown_field_of_the_tree_is_stated(log, field, owner):
    verdict, _, assumed = planned(with_field_before(log, field))
    assert verdict == "planned"
    assert f'does not know the attribute "novel" of {owner}' in assumed and "is 42;" in assumed


def test_an_unknown_field_of_an_inner_descriptor_is_stated():
    assert '"novel"' in planned(with_field_before(TREE_ONLY, "dilationA"))[2]


def test_an_unknown_field_of_the_variant_pack_is_refused():
    verdict, skipped, _ = planned(with_field_before(TREE_ONLY, "Workspace"))
    assert verdict == "incomplete" and '"novel" in its variant pack' in skipped


def test_a_graph_that_allows_overrides_is_stated():
    log = WITH_JSON.replace('"tensors":', '"isOverrideShapeEnabled":true,"tensors":')
    assert OVERRIDDEN in planned(log)[2]


@pytest.mark.parametrize("name", ["OVERRIDE_SHAPES (1011)", "WORKSPACE (1003)"])
def test_an_override_is_stated(name):
    setting = record(
        "cudnnBackendSetAttribute",
        "descriptor: type=CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:",
        f"attributeName: type=cudnnBackendAttributeName_t; val=CUDNN_ATTR_VARIANT_PACK_{name};",
    )
    thread = re.search(r"Process=\d+; Thread=\d+", WITH_JSON)[0]
    log = re.sub(r"Process=\d+; Thread=\d+", thread, setting) + WITH_JSON
    for selection in ([], ["--last", 1]):
        assumed = messages(plan(*selection, "-", stdin=log)["assumed"])
        program = run("export", "--to", "c", *selection, "-", stdin=log).stdout
        assert (OVERRIDDEN in assumed) == name.startswith("OVERRIDE")
        assert ("a variant pack overrides" in program) == name.startswith("OVERRIDE")


@pytest.mark.parametrize("word", ["Infinity", "-Infinity", "NaN"])
def test_a_bare_word_does_not_cost_the_graph(word):
    log = WITH_JSON.replace('"constValue":0.125', f'"constValue":{word}')
    assert log != WITH_JSON and planned(log)[0] == "planned"


def test_a_constant_without_its_json_is_refused():
    log = re.sub(r"(?m)^I! .*GraphVisualize.*\n(i!.*\n)+", "", WITH_JSON)
    verdict, skipped, _ = planned(log)
    assert verdict == "incomplete" and "may be a constant" in skipped


@needs_headers
def test_an_exported_program_has_the_constant_for_old_and_new_headers(tmp_path):
    source = export_program(tmp_path, DATA / "constant_tensor.log")
    text = " ".join(source.read_text().split())
    assert "CONSTANT_VALUE, CUDNN_TYPE_VOID_PTR, void *, &(uint64_t){0x3e000000})" in text
    assert re.search(r"DATA_POINTERS[^;]*0\.125", text)
    compile_program(source)
    compile_program(source, f"-I{other_cudnn('_NEWEST')}/nvidia/cudnn/include")
