"""What summary, dump and diff make of the digests of `record --tensors`."""

import functools
import html
import re

import pytest

from logs import scale
from recorded import digest, facts, returned, values_file
from support import CORPUS, DATA, dump, report, run, summary


def call(*lines, process=1, second=5):
    text = scale(process=process)
    return text.replace(":05.", f":{second:02}.") + facts(*returned(), *lines, process=process)


def values(before=None, after=None, names=("x", "y")):
    return digest(names[0], "before", **before or {}) + digest(names[1], "after", **after or {})


NAN, INF = {"nans": 3}, {"infinities": 2}
CLEAN, MAKES, HANDS_ON = values(), values(after=NAN), values(NAN, NAN)


@functools.cache
def attention_record(data_type):
    raw = run("dump", "--raw", "--last", 1, DATA / "attention_backward.log.zst").stdout
    raw = raw[re.search(r"I! .* cudnnBackendExecute\(", raw).start() :]
    raw = re.sub(r"Process=\d+; Thread=\d+", "Process=1; Thread=1", raw)
    return (
        raw.replace("BFLOAT16 (9)", "HALF (2)").replace("BFLOAT16", "HALF")
        if data_type == "half"
        else raw
    )


def backward(before=None, after=None, *more, data_type="half"):
    lines = values(before, after, ("dO", "dQ"))
    return attention_record(data_type) + facts(*returned(), *lines, *more)


def nans(log, key="nans"):
    return [(entry["kind"], entry["call"]) for entry in summary("-", stdin=log)["values"][key]]


def text(log):
    return run("summary", "-", stdin=log).stdout


def test_a_log_without_digests_says_nothing_of_values():
    assert summary("-", stdin=call())["values"] is None and "DIGESTS" not in text(call())


def test_finite_values_are_said_to_be_so_only_where_they_were_scanned():
    shown = text(call(*CLEAN) + call() + call(*digest("y", "after", nans=1)))
    assert shown.startswith("NO FAILURE") and "1 of 3 computing calls were scanned" in shown


def test_the_first_call_that_made_a_nan_is_named():
    log = call(*CLEAN) + call(*MAKES, *values_file("values-1.safetensors"))
    log += call(*HANDS_ON) + call(*MAKES)
    assert nans(log) == [("made", 3)]
    shown = text(log)
    assert shown.startswith(
        "NAN        cudnnScaleTensor made NaN in y out of finite inputs (call 3"
    )
    assert "wrote: y (3 NaN, the rest from -3.5 to 4)" in shown and "NO FAILURE" not in shown
    assert "values-1.safetensors holds the tensors of cudnnScaleTensor (call 3" in shown
    assert summary("--last", 1, "-", stdin=log)["values"]["nans"]


def test_a_weight_gradient_that_gets_its_nan_from_the_reserve_space_did_not_make_it():
    def rnn(function, *lines):
        raw = run("dump", "--raw", "--match", function, CORPUS / "h200/gru_packed.log.zst").stdout
        own = re.search(rf"(?s)I! [^\n]* {function}\(.*?\n\n", raw)[0]
        own = re.sub(r"Process=\d+; Thread=\d+", "Process=1; Thread=1", own)
        return own + facts(*returned(), *lines)

    weights = rnn("cudnnRNNBackwardWeights_v8", *MAKES)
    for data, kinds in [(HANDS_ON, ["from_outside"]), (CLEAN, ["made"])]:
        assert [kind for kind, _ in nans(rnn("cudnnRNNBackwardData_v8", *data) + weights)] == kinds


def test_a_nan_from_outside_is_told_from_one_that_cudnn_made():
    log = call(*CLEAN) + call(*HANDS_ON) + call(*HANDS_ON)
    assert nans(log) == [("from_outside", 3)]
    assert text(log).startswith("NAN        The NaN came into cuDNN from outside, in the input x")
    assert nans(log + call(*MAKES)) == [("from_outside", 3), ("made", 7)]


def test_an_earlier_call_without_digests_may_have_made_the_nan():
    log = call() + call(*HANDS_ON)
    assert summary("-", stdin=log)["values"]["nans"][0]["certainty"] == "suspected"
    assert "may have come" in text(log)


def test_the_rank_that_made_the_nan_comes_before_those_that_were_sent_it():
    log = call(*HANDS_ON, second=9) + call(*MAKES, process=2, second=7)
    assert nans(log) == [("made", 3)]


def test_infinite_inputs_are_not_finite_ones():
    log = call(*values(after=INF)) + call(*values(INF, NAN))
    assert (nans(log), nans(log, "others")) == ([("from_infinity", 3)], [("overflow", 1)])
    assert text(call(*values(after=INF))).startswith("OVERFLOW")


def test_a_mask_may_hold_infinity():
    mask = digest("bias", "before", **INF)
    assert text(backward(None, None, *mask)).startswith("NO FAILURE")
    assert text(call(*values(after=INF, names=("Q", "stats")))).startswith("NO FAILURE")
    assert "a row that is all masked" in text(backward(None, NAN, *mask))


def test_nans_in_padding_are_no_alarm():
    stale = call(*MAKES, *digest("y", "stale", nans=3))
    unread = call(*values(before=NAN))
    assert nans(stale + unread) == [] and nans(stale + unread, "others") == [("contained", 3)]
    assert text(stale + unread).startswith("NO FAILURE")
    assert nans(call(*MAKES, *digest("y", "stale", nans=2))) == [("made", 1)]


@pytest.mark.parametrize("gradient", [INF, NAN, {"most": 60000}])
def test_loss_scaling_that_recovers_is_no_alarm(gradient):
    overflow = backward(gradient, NAN) + backward(NAN, NAN)
    log = 2 * (overflow + call(*CLEAN) + backward())
    assert nans(log) == [] and summary("-", stdin=log)["values"]["recoveries"] == 2
    assert text(log).startswith("NO FAILURE") and "Loss scaling" in text(log)
    assert [kind for kind, _ in nans(log + call(*HANDS_ON))] == ["from_outside"]
    for unrecovered in (overflow, overflow + call(*HANDS_ON) + backward()):
        [first] = summary("-", stdin=unrecovered)["values"]["nans"]
        assert (first["call"], first["loss_scaling"]) == (1, "possible")


def test_loss_scaling_excuses_neither_ordinary_gradients_nor_bfloat16():
    assert nans(backward(None, NAN) + backward()) == [("made", 1)]
    log = backward(NAN, NAN, data_type="bfloat16") + backward(data_type="bfloat16")
    assert nans(log) == [("from_outside", 1)]


def test_files_are_listed_once_and_their_names_stay_text():
    log = 2 * call(*values_file("index-1.safetensors")) + call(*values_file("<b>.safetensors"))
    files = summary("-", stdin=log)["values"]["files"]
    assert [(file["holds"], file["call"]) for file in files] == [("call", 5), ("index_data", 1)]
    page = run("export", "--to", "html", "-", stdin=log + call(*MAKES)).stdout
    assert "made NaN in y" in page
    assert "<b>.safetensors" not in page and "<b>.safetensors" in html.unescape(page)


def test_dump_shows_the_digests():
    log = call(*values(after={"nans": 3, "values": 2**64 - 1}))
    assert "[read x (from -3.5 to 4)] [wrote y (3 NaN," in run("dump", "-", stdin=log).stdout
    assert dump("-", stdin=log)[0]["recorded"]["digests"][1] == {
        "buffer": "y",
        "moment": "after",
        "nans": 3,
        "infinities": 0,
        "least": -3.5,
        "most": 4,
        "hash": "f" * 16,
    }


def steps(*pairs, **more):
    """A call for each pair of hashes, of its input and of its output; None has no digests."""
    return "".join(
        call(*values({"values": pair[0]}, {"values": pair[1]}) if pair else [], **more)
        for pair in pairs
    )


@pytest.fixture
def diff(tmp_path):
    def compare(a, b):
        (tmp_path / "a").write_text(a)
        (tmp_path / "b").write_text(b)
        result = report("diff", tmp_path / "a", tmp_path / "b")
        assert result["exit"] == (not result["equal"]) == len(result["values"])
        result["first"] = {
            key: [entry["call"] for entry in parting[key]["calls"]]
            for parting in result["values"]
            for key in ("inputs", "outputs")
            if parting[key]
        }
        return result

    return compare


def test_diff_names_the_first_call_with_equal_inputs_and_other_outputs(diff, tmp_path):
    result = diff(steps((1, 2), (2, 3), (3, 4)), steps((1, 2), (2, 9), (9, 8)))
    assert result["first"] == {"outputs": [3, 3]}
    assert result["values"][0]["outputs"]["buffers"] == ["y"]
    for form in ([], ["--html"]):
        assert (
            "inputs are equal and whose"
            in run("diff", *form, tmp_path / "a", tmp_path / "b").stdout
        )


def test_diff_says_when_the_inputs_differ_first(diff):
    assert diff(steps((1, 2), (2, 3)), steps((1, 2), (7, 8)))["first"] == {"inputs": [3, 3]}
    both = diff(steps((1, 2), (5, 6)), steps((3, 4), (5, 7)))
    assert both["first"] == {"inputs": [1, 1], "outputs": [3, 3]}


def test_a_longer_run_is_equal(diff):
    short, long = steps((1, 2), (2, 3)), steps((1, 2), (1, 2), (2, 3), (3, 4))
    assert diff(long, short)["equal"]
    assert "2 have the same inputs and outputs" in diff(short, long)["notes"][0]


def test_a_side_that_goes_on_with_old_inputs_differs(diff):
    learning, stuck = steps((1, 2), (3, 4), (5, 6)), steps((1, 2), (1, 2), (1, 2))
    assert diff(learning, stuck)["first"] == diff(stuck, learning)["first"] == {"inputs": [3, 3]}
    warmed_up = steps((1, 2), (1, 2), (3, 4))
    assert diff(learning, warmed_up)["equal"] and diff(warmed_up, learning)["equal"]


def test_a_nan_on_one_side_is_a_difference_even_without_a_hash(diff):
    def padded(nans, stale, given=1):
        output = digest("y", "after", nans)[:-1] + digest("y", "stale", stale)[:-1]
        return call(*digest("x", "before", values=given), *output)

    assert diff(padded(3, stale=0), padded(0, stale=0))["first"] == {"outputs": [1, 1]}
    assert diff(padded(0, stale=0), padded(3, stale=0))["first"] == {"outputs": [1, 1]}
    assert diff(padded(3, stale=3), padded(0, stale=0))["equal"]
    assert diff(padded(0, stale=0), padded(0, stale=0, given=2))["equal"]


def test_a_difference_in_one_repeat_is_found(diff):
    result = diff(steps((1, 2), (1, 2), (1, 2)), steps((1, 2), (1, 3), (1, 2)))
    assert result["first"] == {"outputs": [3, 3]}


def test_missing_digests_are_neither_equal_nor_different(diff):
    result = diff(steps((1, 2), None), steps(None, (2, 3)))
    assert result["equal"] and "no digests for 1 computing call" in result["notes"][0]
    assert "values could not be compared" in diff(steps((1, 2)), scale())["notes"][0]


def test_an_output_that_is_written_in_part_is_compared_only_over_equal_contents(diff):
    def partly(output, stale):
        return call(*values(after={"values": output}), *digest("y", "stale", values=stale))

    result = diff(partly(2, stale=5), partly(3, stale=6))
    assert result["equal"] and "0 have the same inputs" in result["notes"][0]
    assert diff(partly(2, stale=5), partly(3, stale=5))["first"] == {"outputs": [1, 1]}


def test_values_past_the_limit_are_not_called_equal(tmp_path):
    inputs = [line for n in range(999) for line in digest(f"x{n}", "before")]
    (tmp_path / "log").write_text(201 * call(*inputs, *digest("y", "after")))
    result = report("diff", tmp_path / "log", tmp_path / "log")
    assert (result["equal"], result["cut_short"], result["values"]) == (False, True, [])


def test_ranks_may_have_other_inputs_and_not_other_outputs():
    first = steps((1, 2))
    assert report("diff", "-", stdin=first + steps((3, 4), process=2))["equal"]
    assert not report("diff", "-", stdin=first + steps((1, 4), process=2))["equal"]
