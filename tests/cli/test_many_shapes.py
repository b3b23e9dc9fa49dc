"""Logs whose operations come in very many sizes."""

import pytest
from shapes import attention, convolution, with_engine, with_status

import logs
from support import INPUTS, dump, plan, report, run, summary

# This is enough for the operations to leave the memory for a temporary file.
MANY = 30_000


def scales(sizes):
    return "".join(logs.scale((n, 4, 8, 8)) for n in sizes)


@pytest.fixture(scope="module")
def long_log(tmp_path_factory):
    """Gives the path of a log of MANY operations with the given ending."""
    folder = tmp_path_factory.mktemp("long")
    start = scales(range(1, MANY + 1))

    def write(name, ending):
        (folder / name).write_text(start + ending)
        return folder / name

    return write


def ranges_of(group):
    return {entry["size"]: (entry["least"], entry["most"]) for entry in group["ranges"]}


def test_every_operation_is_listed_and_grouped(long_log):
    log = long_log("a", "")
    result = summary(log)
    assert [entry["tensors"][0]["dims"][0] for entry in result["operations"]] == [
        *range(1, MANY + 1)
    ]
    (group,) = result["operation_groups"]
    assert (group["count"], group["sizes"]) == (MANY, MANY)
    assert ranges_of(group) == {"batch_size": (1, MANY)}
    text = run("summary", log).stdout
    assert "in 30,000 sizes: batch sizes 1 to 30,000" in text
    assert len(text.splitlines()) < 20


def test_the_answer_is_the_same_without_a_temporary_folder(long_log, tmp_path):
    log = long_log("a", "")
    missing = {"TMPDIR": str(tmp_path / "missing")}
    assert run("summary", log, env=missing).stdout == run("summary", log).stdout


def test_a_late_trial_is_no_failure(long_log):
    step = convolution(50)
    trial = with_status(with_engine(step, 3), "EXECUTION_FAILED")
    result = summary("--last", 1, long_log("a", trial + step))
    assert (result["failures"], result["probes"]) == ([], 1)
    (failure,) = summary("--last", 1, long_log("a", trial + convolution(51)))["failures"]
    assert failure["certainty"] == "shown"


def test_a_selection_lists_late_operations(long_log):
    log = long_log("a", "")
    for selection in (["--last", 2], ["--calls", f"{MANY - 1}-"]):
        for command in (summary, plan):
            operations = command(*selection, log)["operations"]
            assert [entry["tensors"][0]["dims"][0] for entry in operations] == [MANY - 1, MANY]
        assert len(dump(*selection, log)) == 2


def test_diff_finds_a_changed_last_step(long_log):
    step = convolution(50)
    same = long_log("a", step)
    assert report("diff", same, same)["equal"]
    (change,) = report("diff", same, long_log("b", with_engine(step, 3)))["changed"]
    assert change["differences"] == ["engine"]
    only_in = report("diff", same, long_log("b", convolution(51)))["only_in"]
    assert [entry["nearest"]["differences"] for entry in only_in] == [["dimensions"]] * 2


def test_lengths_are_given_as_a_range():
    text = run("summary", "-", stdin="".join(map(attention, (101, 4096, 500, 102)))).stdout
    assert "4 x attention_forward in 4 sizes: lengths 101 to 4,096; engine 2" in text


def test_a_group_has_all_its_engines_and_no_trials():
    trials = "".join(with_engine(convolution(9), engine) for engine in (1, 2, 3))
    log = trials + "".join(map(convolution, (20, 30, 40)))
    text = run("summary", "-", stdin=log).stdout
    assert "4 x convolution_forward in 4 sizes: heights 9 to 40, widths 9 to 40; engine 3" in text
    assert "also engine 58" in text
    assert "heights 9 to 40" in run("export", "--to", "html", "-", stdin=log).stdout
    assert "4 sizes:" not in run("summary", "--all", "-", stdin=log).stdout


def test_different_layers_are_not_grouped():
    log = "".join(logs.scale((2, 8 * n, 7, 7)) for n in range(1, 50))
    assert summary("-", stdin=log)["operation_groups"] == []


def test_a_size_in_the_place_of_the_channels_is_grouped_if_it_has_many_values():
    log = "".join(logs.scale((2, n, 7, 7)) for n in range(2, 300))
    (group,) = summary("-", stdin=log)["operation_groups"]
    assert ranges_of(group) == {"channel_count": (2, 299)}


def test_the_decoding_steps_of_a_language_model_are_one_group():
    (group,) = summary(INPUTS / "models/llama_generate")["operation_groups"]
    assert ranges_of(group) == {"key_length": (101, 107)}
