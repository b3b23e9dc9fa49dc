"""Attention is recognised in every spelling, and nothing else is taken for it."""

import math
import random
import re

import pytest
from graphs import Graph

from support import CORPUS, DATA, INPUTS, messages, plan, run, summary, unpack

SIZES = ("batch", "heads", "kv_heads", "q_length", "kv_length", "head_size")
PLAIN = {
    **dict.fromkeys(["causal", "bias", "windowed", "bottom_right", "padded", "ragged"], False),
    **dict.fromkeys(["paged", "fp8", "alibi", "sink", "rope", "other_mask"], False),
    **dict.fromkeys(["other_modifier", "other_operations"], False),
    "window": None,
    "dropout": 0,
    "soft_cap": 0,
}
FORWARD, BOTH, BACKWARD = ["forward"], ["forward", "backward"], ["backward"]
SAMPLE = (3, 4, 4, 1024, 1024, 128)
FP8 = (2, 2, 2, 512, 512, 128)


def case(path, directions, sizes, scale, flags="", **more):
    expected = dict(zip(SIZES, sizes, strict=True)) | dict.fromkeys(flags.split(), True)
    return pytest.param(path, directions, PLAIN | expected | {"scale": scale} | more, id=path.name)


def sample(name, *values, **more):
    return case(CORPUS / "graphs" / f"{name}.log.zst", *values, **more)


def pytorch(name, *values, **more):
    return case(CORPUS / "h200" / f"{name}.log.zst", *values, **more)


def recorded(name, *values, **more):
    return case(INPUTS / name, *values, **more)


# The first attention of each log, with the values of the program that wrote it.
LOGS = [
    sample("sdpa_forward", FORWARD, SAMPLE, 0.123, "causal padded"),
    sample("sdpa_forward_as_cudagraph", FORWARD, SAMPLE, 0.123, "causal padded"),
    sample("sdpa_backward_as_cudagraph", BACKWARD, SAMPLE, 0.123, "causal padded bias"),
    sample("sdpa_backward_with_flexible", BACKWARD, SAMPLE, 0.123, soft_cap=0.8),
    sample("sdpa_forward_with_dropout", FORWARD, SAMPLE, 0.123, "causal bias", dropout=None),
    sample("sdpa_forward_with_sink", FORWARD, SAMPLE, 0.123, "causal padded bias alibi sink"),
    sample("sdpa_forward_with_flexible", FORWARD, (16, 32, 32, 2048, 2048, 128), 0.123, "bias",
           soft_cap=0.8),
    sample("sdpa_forward_paged_caches_decode_and_prefill", FORWARD, (8, 8, 1, 512, 32768, 128),
           0.123, "causal padded ragged paged"),
    sample("sdpa_fp8_fprop", FORWARD, FP8, 0.123, "causal fp8", type="fp8_e4m3"),
    sample("sdpa_fp8_bprop", BACKWARD, FP8, 0.123, "causal fp8", type="fp8_e4m3"),
    sample("sdpa_with_serialization", FORWARD, (12, 6, 6, 1024, 1024, 128), 1, "causal alibi",
           dropout=0.1, layout="SBHD"),
    sample("cached_sdpa", BOTH, SAMPLE, 1),
    pytorch("sdpa_causal", BOTH, (2, 8, 8, 512, 512, 64), 0.125, "causal", type="bfloat16"),
    pytorch("sdpa_dropout", BOTH, (3, 4, 4, 384, 384, 128), 0.088388346, dropout=0.1, type="half"),
    pytorch("jax_attention", BOTH, (2, 4, 4, 256, 256, 64), 0.125, "padded", layout="BSHD"),
    recorded("models/llama_train", BOTH, (2, 8, 2, 777, 777, 64), 0.125, "causal"),
    recorded("models/llama_generate", FORWARD, (2, 8, 8, 100, 100, 64), 0.125, "bias"),
    recorded("models/whisper", BOTH, (2, 6, 6, 1500, 1500, 64), 1),
    recorded("models/nested_attention", FORWARD, (3, 4, 4, 256, 256, 64), 0.125, "padded ragged"),
    case(DATA / "frontend/llama_train-be.log.zst", BOTH, (2, 8, 2, 777, 777, 64), 0.125,
             "causal"),
    case(DATA / "frontend/sdpa_causal-be.log.zst", BOTH, (2, 8, 8, 512, 512, 64), 0.125,
             "causal"),
    case(DATA / "frontend/nested_attention-be.log.zst", FORWARD, (3, 4, 4, 256, 256, 64), 0.125,
             "padded ragged"),
    case(DATA / "jobs/attention-step.log", FORWARD, (3, 4, 4, 384, 384, 128), 0.088388346,
             dropout=0.1),
    recorded("real/attention_low_scores", BOTH, (1, 1, 1, 704, 704, 64), 0.125, "bias"),
    recorded("real/attention_mask_type", FORWARD, (2, 4, 4, 32, 32, 16), 0.25, "bias"),
    recorded("real/attention_batch_65536", FORWARD, (65536, 1, 1, 1, 2, 8), 0.35355338, "bias"),
    recorded("real/attention_new_lengths", FORWARD, (1, 32, 32, 300, 300, 128), 0.088388346,
             "causal"),
]  # fmt: skip


def part(attention, expected):
    return {key: attention[key] for key in expected}


@pytest.mark.parametrize(
    ("path", "directions", "expected"),
    LOGS,
)
def test_real_attention(path, directions, expected):
    operations = summary(path)["operations"]
    assert not [entry for entry in operations if "matmul" in entry["kind"]]
    for direction in directions:
        kind = f"attention_{direction}"
        found = [entry for entry in operations if entry["kind"] == kind]
        assert expected in [part(entry["attention"], expected) for entry in found]
        for entry in found:
            names = [tensor["name"] for tensor in entry["tensors"]]
            assert names[:4] == ["Q", "K", "V", "O"] and len(set(names)) == len(names)
            assert not [name for name in names if name.startswith("tensor")]


def test_the_line_gives_the_sizes_and_the_type_of_q():
    assert (
        "attention_backward, fp8_e4m3, batch 2, 2 heads, 512 queries x 512 keys, head size 128, "
        "BSHD, causal, scale 0.123"
    ) in " ".join(run("summary", CORPUS / "graphs/sdpa_fp8_bprop.log.zst").stdout.split())


def test_the_text_tree_does_not_tell_the_mask_or_raggedness():
    log = unpack(DATA / "diff-scale-a.log.zst").decode()
    [whole] = summary("-", stdin=log)["operations"][:1]
    tree = re.sub(r"(?s)I! CuDNN [^\n]*GraphVisualize.*?Process=[^\n]*\n", "", log)
    [outline] = summary("-", stdin=tree)["operations"][:1]
    assert part(outline["attention"], SIZES) == part(whole["attention"], SIZES)
    assert (whole["attention"]["causal"], whole["attention"]["ragged"]) == (True, False)
    assert (outline["attention"]["causal"], outline["attention"]["ragged"]) == (None, None)
    assert outline["attention"]["other_mask"]


def test_drawing_and_program_name_the_tensors():
    log = CORPUS / "graphs/sdpa_fp8_bprop.log.zst"
    drawing = run("export", "--to", "dot", "--last", 1, log).stdout
    program = run("export", "--to", "c", log).stdout
    for name in ("Q", "stats", "dO", "dQ", "descale_K", "amax_dV"):
        assert f'label="{name}\\' in drawing
        assert f"desc_{name} " in program


def test_tables_give_the_layout_of_attention_in_its_own_letters():
    log = CORPUS / "graphs/sdpa_fp8_bprop.log.zst"
    assert ",attention_backward,fp8_e4m3,BSHD," in run("export", "--to", "csv", log).stdout
    assert "<td>BSHD</td>" in run("export", "--to", "html", log).stdout


def test_a_refusal_names_the_tensor():
    log = unpack(DATA / "diff-scale-a.log.zst").decode()
    log = log.replace('"ptrAlignment":', '"novel":1,"ptrAlignment":')
    assert re.search(r'"novel" of tensor \d+ \(\w+\)', messages(plan("-", stdin=log)["skipped"]))


def test_legacy_attention():
    operations = summary(CORPUS / "versions/v8907-legacy-fakehandle.log.zst")["operations"]
    found = [entry for entry in operations if entry["kind"].startswith("attention_")]
    expected = {"batch": 2, "heads": 2, "q_length": 3, "head_size": 4, "scale": 0.353553}
    assert found
    for entry in found:
        assert part(entry["attention"], expected) == expected
        assert entry["attention"]["causal"] is None


def softmax(g, scores, axis=-1):
    exponentials = g.pointwise("EXP", g.pointwise("SUB", scores, g.reduce("MAX", scores, axis)))
    return g.pointwise("DIV", exponentials, g.reduce("ADD", exponentials, axis))


def attention(modify=lambda g, scores: scores, normalise=softmax):
    g = Graph()
    product = g.matmul(g.tensor([2, 4, 96, 64]), g.tensor([2, 2, 64, 128]))
    scores = modify(g, g.pointwise("MUL", product, g.scalar(0.125)))
    g.output(g.matmul(normalise(g, scores), g.tensor([2, 2, 128, 64])))
    return g


def operation(graph):
    [entry] = summary("-", stdin=graph.log())["operations"]
    return entry


def query(g, scores):
    return g.pointwise("GEN_INDEX", scores, axis=2)


def key(g, scores):
    return g.pointwise("GEN_INDEX", scores, axis=3)


def plus(g, index, *terms):
    """A term is a number, or a mode and a tensor."""
    for term in terms:
        mode, tensor = term if isinstance(term, tuple) else ("ADD", g.scalar(term))
        index = g.pointwise(mode, index, tensor)
    return index


def mask(g, scores, mode, x, b, value=-math.inf):
    return g.pointwise("BINARY_SELECT", scores, g.scalar(value), T=g.pointwise(mode, x, b))


def right(g, scores, *terms):
    return mask(g, scores, "CMP_GE", plus(g, query(g, scores), *terms), key(g, scores))


def left(g, scores, *terms):
    return mask(g, scores, "CMP_GT", plus(g, key(g, scores), *terms), query(g, scores))


def window_at_the_end_of_each_sequence(g, scores):
    queries, keys = (g.tensor([2, 1, 1, 1], "INT32") for _ in range(2))
    scores = right(g, scores, ("ADD", keys), ("SUB", queries))
    return left(g, scores, 16, ("SUB", keys), ("ADD", queries))


def band(g, scores, mode, **bounds):
    y = g.virtual(g.dims(scores))
    mode = f"CUDNN_POINTWISE_{mode}"
    g.node(
        "DIAGONAL_BAND_MASK", X=scores, B=g.scalar(-math.inf), Y=y, comparisonMode=mode, **bounds
    )
    return y


def banded(g, scores):
    return band(g, band(g, scores, "CMP_GE"), "CMP_GT", leftBoundDesc=g.scalar(16))


CAUSAL = {"causal": True}
WINDOW = {"causal": True, "windowed": True, "window": 16}
UNKNOWN = {"causal": None, "windowed": None, "padded": None}
OTHER_MASK = UNKNOWN | {"other_mask": True}
MODIFIERS = {
    "none": (lambda g, s: s, {}),
    "causal": (right, CAUSAL),
    "causal, spelt backwards": (
        lambda g, s: mask(g, s, "CMP_LT", key(g, s), plus(g, query(g, s), 1)), CAUSAL),
    "causal, with the operands of the selection swapped": (
        lambda g, s: g.pointwise("BINARY_SELECT", g.scalar(-math.inf), s,
                                 T=g.pointwise("CMP_GT", key(g, s), query(g, s))), CAUSAL),
    "bottom right": (
        lambda g, s: right(g, s, 128, ("SUB", g.scalar(96))), CAUSAL | {"bottom_right": True}),
    "window": (lambda g, s: left(g, right(g, s), 16), WINDOW),
    "window at the bottom right": (
        window_at_the_end_of_each_sequence, WINDOW | {"bottom_right": True}),
    "both bounds": (
        lambda g, s: left(g, right(g, s, 5), 16), WINDOW | {"causal": False, "right_bound": 5}),
    "band masks": (banded, WINDOW),
    "upper triangle": (
        lambda g, s: mask(g, s, "CMP_GE", key(g, s), query(g, s)), {"windowed": True, "window": 1}),
    "without the diagonal": (lambda g, s: mask(g, s, "CMP_GT", query(g, s), key(g, s)), OTHER_MASK),
    "diagonal alone": (lambda g, s: mask(g, s, "CMP_EQ", query(g, s), key(g, s)), OTHER_MASK),
    "zero as mask": (lambda g, s: mask(g, s, "CMP_GE", query(g, s), key(g, s), 0), OTHER_MASK),
    "given mask": (
        lambda g, s: g.pointwise("BINARY_SELECT", s, g.scalar(-math.inf),
                                 T=g.tensor(g.dims(s), "BOOLEAN")), OTHER_MASK),
    "mask undone": (
        lambda g, s: g.pointwise("TANH_FWD", right(g, s)), OTHER_MASK | {"other_modifier": True}),
    "modifier": (lambda g, s: g.pointwise("RELU_FWD", s), UNKNOWN | {"other_modifier": True}),
    "scale on the device": (
        lambda g, s: g.pointwise("MUL", s, g.tensor([1, 1, 1, 1], "FLOAT")), {"scale": None}),
    "divided": (lambda g, s: g.pointwise("DIV", s, g.scalar(4)), {"scale": 0.03125}),
}  # fmt: skip


@pytest.mark.parametrize("name", MODIFIERS)
def test_masks_and_modifiers(name):
    modify, difference = MODIFIERS[name]
    expected = PLAIN | {"scale": 0.125, "kv_heads": 2, "kv_length": 128} | difference
    graph = attention(modify)
    random.Random(1).shuffle(graph.nodes)
    assert part(operation(graph)["attention"], expected) == expected


@pytest.mark.parametrize(
    "normalise",
    [
        lambda g, s: s,
        lambda g, s: g.pointwise("RELU_FWD", s),
        lambda g, s: g.pointwise("EXP", s),
        lambda g, s: softmax(g, s, axis=-2),
        lambda g, s: g.pointwise("DIV", g.pointwise("EXP", s), g.reduce("ADD", s)),
        lambda g, s: g.matmul(softmax(g, s), g.tensor([2, 2, 128, 128])),
    ],
    ids=["nothing", "relu", "exp", "columns", "other sum", "third product"],
)
def test_products_without_a_softmax_between_them_are_no_attention(normalise):
    entry = operation(attention(normalise=normalise))
    assert entry["kind"] == "fused_matmul" and "attention" not in entry


def test_graphs_with_cycles_and_any_rank_are_summarised():
    generator = random.Random(2)
    logs = []
    for _ in range(300):
        graph = attention(generator.choice(list(MODIFIERS.values()))[0])
        for _ in range(generator.randint(1, 3)):
            node = generator.choice(graph.nodes)
            port = generator.choice([key for key, name in node.items() if name in graph.tensors])
            node[port] = generator.choice(list(graph.tensors))
        tensor = generator.choice(list(graph.tensors.values()))
        tensor["dim"] = tensor["stride"] = [1] * generator.randint(0, 6)
        logs.append(graph.log())
    operations = summary("-", stdin="".join(logs))["operations"]
    assert sum(entry["count"] for entry in operations) == len(logs)


def test_fusion_is_said_in_words_however_long_it_is():
    g = Graph()
    a = g.pointwise("MUL", g.tensor([4, 8, 8]), g.tensor([1, 1, 8]))
    result = g.pointwise("ADD", g.matmul(a, g.tensor([4, 8, 8])), g.tensor([1, 1, 8]))
    for _ in range(12):
        result = g.pointwise("RELU_FWD", result)
    g.output(result)
    assert operation(g)["parameters"] == "before it: scale, after it: bias + relu (12 times)"
    drawing = run("export", "--to", "dot", "--last", 1, "-", stdin=g.log()).stdout
    assert sorted(re.findall(r'label="(\w+)\\[ln]uid', drawing)) == ["A", "B", "C", "bias", "scale"]


def test_operations_that_differ_in_a_scalar_do_not_read_alike():
    def scaled(factor):
        g = Graph()
        product = g.matmul(g.tensor([1, 4, 8, 8]), g.tensor([1, 4, 8, 8]))
        g.output(g.pointwise("ADD", g.pointwise("MUL", product, g.scalar(factor)), g.scalar(1)))
        return g.log()

    operations = summary("-", stdin=scaled(2) + scaled(0.5))["operations"]
    assert [entry["parameters"] for entry in operations] == [
        "after it: scale by 2 + add 1",
        "after it: scale by 0.5 + add 1",
    ]


def test_layer_norm_is_told_from_rms_norm():
    log = unpack(CORPUS / "graphs/layernorm_training.log.zst").decode()
    rms = log.replace("CUDNN_LAYER_NORM (0)", "CUDNN_RMS_NORM (4)").replace(
        "_LAYER_NORM", "_RMS_NORM"
    )
    found = [summary("-", stdin=text)["operations"][0] for text in (log, rms)]
    assert [(entry["kind"], entry["norm"], entry["parameters"]) for entry in found] == [
        ("norm_forward", "layer", "layer norm, training, epsilon 1e-05"),
        ("norm_forward", "rms", "RMS norm, training, epsilon 1e-05"),
    ]
