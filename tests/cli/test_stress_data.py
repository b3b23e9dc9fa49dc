"""The data sets are hard in the way that their names say, and valid. The reference judges them."""

import functools
import itertools
import json
import re
import subprocess

import pytest

from support import BUILD, CORPUS, INPUTS, ROOT, SAMPLES, run

LOW_SCORES = INPUTS / "real/attention_low_scores"
RAGGED = INPUTS / "models/nested_attention"
EVERY_FUNCTION = CORPUS / "versions/v91900-legacy-nogpu.log.zst"
PAGED = CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst"


@functools.cache
def tried(log, most_elements=4000):
    """A row for each distinct call and each data set; see tests/tools/try_data.c."""
    text = subprocess.check_output([BUILD / "tests/try_data", log, str(most_elements)], text=True)
    return [json.loads(line) for line in text.splitlines()]


def first(rows, kind, data):
    return next(row for row in rows if (row["kind"], row["data"]) == (kind, data))


@pytest.mark.parametrize(
    "log",
    [
        LOW_SCORES,
        INPUTS / "models/llama_train",
        INPUTS / "models/whisper",
        CORPUS / "graphs/sdpa_fp8_bprop.log.zst",
        CORPUS / "graphs/matmul.log.zst",
        CORPUS / "graphs/layernorm_training.log.zst",
        CORPUS / "graphs/rmsnorm_backward.log.zst",
        SAMPLES / "convolution_graph.log",
    ],
    ids=lambda log: log.name,
)
def test_results_are_defined_and_fit_their_types(log):
    rows = tried(log)
    assert len({row["data"] for row in rows}) >= 5
    for row in rows:
        assert row["outputs"], row
        for output in row["outputs"].values():
            assert output["compared"] > 0 and output["unbounded"] == 0, row
            assert output["undefined"] == 0 or row["data"] == "empty-rows", row


@pytest.mark.parametrize("log", [LOW_SCORES, INPUTS / "models/whisper"], ids=["1/8", "1"])
def test_scores_are_extreme_under_the_graphs_own_scale_and_not_all_equal(log):
    low = first(tried(log), "attention_forward", "low-scores")["outputs"]["stats"]
    high = first(tried(log), "attention_forward", "high-scores")["outputs"]["stats"]
    assert -125 < low["lowest"] < low["highest"] < -105
    assert 105 < high["lowest"] < high["highest"] < 130


def test_empty_rows_are_some_of_the_rows():
    stats = first(tried(LOW_SCORES), "attention_forward", "empty-rows")["outputs"]["stats"]
    assert 0 < stats["undefined"] < stats["compared"]


def test_large_results_of_a_product_come_near_the_limit_of_half_precision():
    rows = tried(INPUTS / "models/whisper")
    (y,) = first(rows, "convolution_forward", "large-values")["outputs"].values()
    assert 65504 / 32 < y["highest"] < 65504


def test_terms_of_a_product_cancel():
    rows = tried(INPUTS / "models/whisper")
    (cancelled,) = first(rows, "convolution_forward", "cancellation")["outputs"].values()
    (added,) = first(rows, "convolution_forward", "same-sign")["outputs"].values()
    assert added["lowest"] > 0 > cancelled["lowest"]
    # Each term is about 8 times as large as with the same sign.
    assert cancelled["highest"] < 2 * added["highest"]


@pytest.mark.parametrize(
    ("data", "lengths"), [("tile-edges", [65, 127, 128]), ("short-sequences", [1, 0, 256])]
)
def test_ragged_offsets_follow_the_lengths(data, lengths):
    integers = first(tried(RAGGED, 0), "attention_forward", data)["integers"]
    assert integers["seq_len_q"] == integers["seq_len_kv"] == lengths
    for tensor in "QKVO":
        rows = itertools.accumulate(lengths, initial=0)
        assert integers[f"offsets_{tensor}"] == [row * 4 * 64 for row in rows]


def test_page_tables_are_shuffled_and_use_no_page_twice():
    integers = first(tried(PAGED, 0), "attention_forward", "tile-edges")["integers"]
    for table in integers["page_table_K"], integers["page_table_V"]:
        assert len(set(table)) == len(table) > 1 and max(table) < 262144
        assert table != sorted(table)


def test_every_legacy_family_gets_data_whose_results_fit():
    rows = tried(EVERY_FUNCTION)
    assert {
        ("batch_norm_backward", "constant-rows"),
        ("softmax_forward", "very-negative"),
        ("pooling_forward", "ties"),
        ("rnn_forward", "saturated-gates"),
        ("rnn_backward_data", "large-cell-state"),
        ("ctc_loss", "tiny-probabilities"),
    } <= {(row["kind"], row["data"]) for row in rows}
    assert [row for row in rows if any(out["unbounded"] for out in row["outputs"].values())] == []


def test_random_weights_of_an_rnn_are_scaled_by_its_width():
    """Its hidden size is 128. With a factor of 1 its gradients overflow."""
    program = run("export", "--to", "c", INPUTS / "models/conformer_and_lstm").stdout
    assert set(re.findall(r"\.factor = ([\d.]+)", program)) == {"0.03125"}


def test_impossible_alignments_are_one_step_too_short(tmp_path):
    text = run("dump", "--raw", EVERY_FUNCTION).stdout
    (tmp_path / "log").write_text(re.sub(r"(maxLabelLength: type=\w+; val=)\d+", r"\g<1>3", text))
    rows = tried(tmp_path / "log", 0)
    integers = first(rows, "ctc_loss", "impossible-alignments")["integers"]
    assert set(integers["labels"]) == {1}
    assert (integers["labelLengths"], integers["inputLengths"]) == ([3, 3], [4, 6])


def test_manual_lists_every_data_set():
    names = run("replay", "--fill", "none", "log").stderr.split("sets:")[1].split("\n")[0].split()
    manual = (ROOT / "docs/checks.md").read_text()
    assert len(names) > 20
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "log", [RAGGED, CORPUS / "graphs/sdpa_forward.log.zst"], ids=lambda log: log.name
)
def test_hard_padding_leaves_the_sequences_alone(log):
    rows = tried(log)
    usual, large, poisoned = (
        first(rows, "attention_forward", data)["outputs"]["O"]
        for data in ("tile-edges", "large-padding", "nan-padding")
    )
    assert usual["compared"] == large["compared"] == poisoned["compared"] > 0
    assert large["highest"] <= 2
    assert ("nan-unused" in {row["data"] for row in rows}) == (log == RAGGED)
