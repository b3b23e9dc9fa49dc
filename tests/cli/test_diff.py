"""diff compares meaning."""

from collections import Counter

import pytest

from logs import record, scale, status
from support import CORPUS, SAMPLES, report, run

HALF_FILTER = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
SMALL, WIDE, TALL = (2, 4, 8, 8), (2, 16, 8, 8), (2, 4, 32, 8)


@pytest.fixture
def diff(tmp_path):
    def compare(*logs, options=()):
        for number, log in enumerate(logs):
            (tmp_path / f"{number}.log").write_text(log)
        return report("diff", *options, *(tmp_path / f"{n}.log" for n in range(len(logs))))

    return compare


def corpus_diff(*names):
    return report("diff", *(CORPUS / f"{name}.log.zst" for name in names))


def is_equal(result):
    lists = result["environment"] + result["changed"] + result["only_in"] + result["partings"]
    return result["exit"] == 0 and result["equal"] and lists == []


def test_addresses_ids_and_steps_are_no_difference(diff):
    other = {"address": 0x7E0000000000, "process": 9, "thread": 10}
    assert is_equal(
        diff(scale(SMALL) + scale(WIDE), (scale(SMALL, **other) + scale(WIDE, **other)) * 5)
    )


def test_interleaving_is_no_difference(diff):
    first, second, other = scale(SMALL), scale(WIDE), scale(TALL, thread=2)
    assert is_equal(diff(first + second + other, other + first + second))


def test_order_within_a_thread_is_one(diff):
    result = diff(
        scale(SMALL) + scale(WIDE) + scale(TALL), scale(SMALL) + scale(TALL) + scale(WIDE)
    )
    (parting,) = result["partings"]
    assert result["exit"] == 1 and parting["reordered"]
    assert [entry["call"] for entry in parting["logs"]] == [2, 2]


def test_environment_alone_is_a_difference(diff):
    result = diff(scale(), scale(version=8907))
    assert result["environment"] == [{"field": "cudnn_version", "values": ["9.19.0", "8.9.7"]}]
    assert (result["exit"], result["changed"], result["only_in"]) == (1, [], [])


@pytest.mark.parametrize(
    ("before", "after", "aspect"),
    [
        ("ALGO_1 (1)", "ALGO_3 (3)", "algorithm"),
        ("CUDNN_TENSOR_OP_MATH (1)", "CUDNN_DEFAULT_MATH (0)", "math_type"),
        ("val=2754704", "val=4096", "workspace"),
    ],
)
def test_other_choice(diff, before, after, aspect):
    result = diff(HALF_FILTER, HALF_FILTER.replace(before, after))
    assert [entry["differences"] for entry in result["changed"]] == [[aspect]]


def test_other_outcome(diff):
    (change,) = diff(scale(), scale() + status("cudnnGetErrorString", "BAD_PARAM"))["changed"]
    assert change["differences"] == ["outcome"]
    assert [entry["status"] for entry in change["logs"]] == [None, "CUDNN_STATUS_BAD_PARAM"]


def test_status_that_a_later_version_split_is_the_same_outcome(diff):
    old = scale(version=8907) + status("cudnnGetErrorString", "BAD_PARAM", version=8907)
    new = scale() + status("cudnnGetErrorString", "BAD_PARAM_NULL_POINTER")
    assert diff(old, new)["changed"] == []


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0.000010", "1.001e-05", True),
        ("6.123457", "6.12346", True),
        ("0.500000", "0.25", False),
        ("0.000000", "1", False),
    ],
)
def test_reals_as_two_versions_print_them(diff, old, new, same):
    result = diff(scale(version=7605).replace("0.500000", old), scale().replace("0.500000", new))
    assert (result["only_in"] == []) == same


def test_one_rnn_program_on_cudnn_8_and_9():
    logs = [
        next(CORPUS.glob(f"versions/{v}-rnn-dropout-fakehandle.*"))
        for v in ("v8005", "v8907", "v91900")
    ]
    assert report("diff", *logs)["shared_problems"] == 1


def test_failure_of_a_set_up_call(diff):
    failed = record("cudnnSetStream") + status("cudnnGetErrorString", "MAPPING_ERROR")
    result = diff(scale(), scale() + failed)
    assert result["exit"] == 1
    assert [entry["function"] for entry in result["changed"][0]["logs"]] == [None, "cudnnSetStream"]


@pytest.mark.parametrize(
    ("other", "aspects"),
    [
        (scale((3, 4, 8, 8)), ["batch_size"]),
        (scale(SMALL, strides=(256, 1, 32, 4)), ["layout"]),
        (scale(SMALL).replace("CUDNN_DATA_FLOAT (0)", "CUDNN_DATA_HALF (2)"), ["type"]),
    ],
)
def test_nearest_match(diff, other, aspects):
    result = diff(scale(WIDE) + scale(SMALL), scale(WIDE) + scale((2, 9, 9, 9)) + other)
    entry = result["only_in"][0]
    assert entry["tensors"][0]["dims"] == list(SMALL)
    assert (entry["nearest"]["call"], entry["nearest"]["differences"]) == (3, aspects)


def test_odd_one_among_64(diff):
    result = diff(*(scale(TALL if rank == 41 else SMALL) for rank in range(64)))
    assert result["odd_one_out"].endswith("/41.log")
    assert [len(group) for group in result["groups"]] == [63, 1]


def test_two_camps_have_no_odd_one(diff):
    assert diff(scale(SMALL), scale(TALL), scale(SMALL), scale(TALL))["odd_one_out"] is None


def test_single_job_compares_its_processes(diff):
    idle = record("cudnnGetVersion", process=4)
    result = diff(scale(process=1) + scale(WIDE, process=2) + scale(process=3) + idle)
    assert result["groups"] == [["process 1", "process 3"], ["process 2"]]


def test_single_process_cannot_be_compared():
    done = run("diff", SAMPLES / "wrong_shape.log")
    assert done.returncode == 2 and "fewer than two processes" in done.stderr


def test_selection_applies_to_each_log(diff):
    logs = scale(WIDE) * 3 + scale(SMALL), scale(TALL) + scale(SMALL)
    assert is_equal(diff(*logs, options=("--last", 1)))
    assert diff(*logs, options=("--last", 2))["exit"] == 1


def test_says_when_there_was_nothing_to_compare(diff):
    notes = diff(record("cudnnGetVersion"), record("cudnnCreateTensorDescriptor"))["notes"]
    assert sum("has no computing call" in note for note in notes) == 2


@pytest.mark.parametrize(("name", "problems"), [("resnet18_fp32", 42), ("mobilenet_bf16", 125)])
def test_two_machines_with_the_same_choices(name, problems):
    result = corpus_diff(f"h100/{name}", f"h200/{name}")
    assert [entry["field"] for entry in result["environment"]] == ["gpu", "memory"]
    assert (result["shared_problems"], result["changed"], result["only_in"]) == (problems, [], [])


def test_autotuned_runs_differ_in_the_choices_used():
    result = corpus_diff("h100/resnet18_benchmark", "h200/resnet18_benchmark")
    differences = Counter(" ".join(entry["differences"]) for entry in result["changed"])
    assert differences == {"engine": 3, "knobs": 20}
    assert "depend on timing" in result["notes"][0]


@pytest.mark.parametrize("name", ["resnet18_amp", "resnet18_fp32", "fused_conv", "dilated_conv3d"])
def test_legacy_and_graph_api_are_equal(name):
    assert is_equal(corpus_diff(f"h200/{name}", f"h200/{name}-legacy"))


def test_mixed_precision_pairs_every_convolution():
    result = corpus_diff("h200/resnet18_fp32", "h200/resnet18_amp")
    convolutions = [entry for entry in result["only_in"] if "convolution" in entry["kind"]]
    assert [entry["nearest"]["differences"] for entry in convolutions] == [["type", "layout"]] * 64


def test_pasted_forms_equal_their_log():
    cleans = sorted((CORPUS / "pasted").rglob("clean.log"))
    assert cleans
    for clean in cleans:
        forms = sorted(path for path in clean.parent.iterdir() if path.suffix != ".md")
        result = report("diff", *forms)
        assert is_equal(result), result["groups"]
