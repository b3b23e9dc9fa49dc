"""The format of a light log, as docs/architecture.md describes it."""

import struct

import pytest

from support import DATA, SAMPLES, dump, run, summary

SECTION = "cudnnlog-light 1 section 7 1700000000000000 3600\n"
RECORD = (
    "CuDNN (v91900 56) function cudnnScaleTensor() called:\t"
    "    yData: location=dev; addr=0x1000;\t"
    "Time: 2020-01-01T00:00:00.000000 (0d+0h+0m+0s since start)\t"
    "Process=1; Thread=1; GPU=0; Handle=0x5; StreamId=(nil) (defaultStream).\t"
)
FIRST = f"{SECTION}N1 8 5 1000\nT0 {RECORD}\nR0 9\n"


def repeats(count):
    return "".join(f"C1 8 {10 + n} {0x2000 + n:x}\nR0 {10 + n}\n" for n in range(count))


def calls(text):
    return dump("-", stdin=text)


def bits(number):
    return struct.pack(">d", number).hex()


def test_a_repeat_has_its_own_address_time_and_thread():
    _, call = calls(FIRST + "C1 9 61000002 abc0\nR0 61000003\n")
    assert (call["process"], call["thread"], call["time"]) == (7, 9, "2023-11-14T23:14:21.000002")
    assert call["arguments"][0]["value"] == "0xabc0"


def test_late_lines_reach_their_call():
    digests = f"D5000 b 0 0 {bits(-1.5)} {bits(2)} ff y\ta 3 1 - - - y\t\n"
    fault = "F5000 running 716 CUDA_ERROR_MISALIGNED_ADDRESS\n"
    facts = calls(FIRST + repeats(5000) + digests + fault)[0]["recorded"]
    assert [(d["moment"], d["nans"], d["least"]) for d in facts["digests"]] == [
        ("before", 0, -1.5),
        ("after", 3, None),
    ]
    assert (facts["fault"], facts["progress"]) == ("CUDA_ERROR_MISALIGNED_ADDRESS", "running")


def test_a_fault_of_a_call_that_is_gone_is_still_told():
    result = summary("-", stdin=FIRST + "F9 running 700 CUDA_ERROR_ILLEGAL_ADDRESS\n")
    assert [failure["certainty"] for failure in result["failures"]] == ["suspected"]


def test_a_slow_call_gets_its_status_after_any_number_of_others():
    text = FIRST + "C1 99 10 5000\n" + repeats(40000) + "R40000 99999 2000 CUDNN_STATUS_BAD_PARAM\n"
    (failure,) = summary("-", stdin=text)["failures"]
    assert (failure["thread"], failure["status"]) == (99, "CUDNN_STATUS_BAD_PARAM")


@pytest.mark.parametrize(
    ("ending", "never_returned"),
    [("", True), ("R0 1", False), ("cudnnlog-light 1 gap lost\n", False)],
)
def test_only_a_whole_log_shows_that_a_call_never_returned(ending, never_returned):
    result = summary("-", stdin=FIRST + "C1 8 10 2000\n" + ending)
    assert [f["status"] for f in result["failures"]] == ["NEVER_RETURNED"] * never_returned
    assert bool(result["damage"]) != never_returned


@pytest.mark.parametrize(
    "line", ["C2 8 10 2000", "C1 8 10", "C1 8 10 2000 3000", "C1 x", "?0 1", "D0 b 1 y\t", "R0 3"]
)
def test_a_bad_line_is_damage_and_shifts_nothing(line):
    text = FIRST + f"{line}\nR0 11 2000 CUDNN_STATUS_BAD_PARAM\n" + repeats(2)
    result = summary("-", stdin=text)
    assert (len(result["damage"]), result["failures"], len(calls(text))) == (1, [], 3)


def test_a_template_ends_with_its_section():
    assert len(calls(FIRST + SECTION + repeats(2))) == 1


FAILING = FIRST + repeats(3) + "C1 8 20 5000\nR0 21 2000 CUDNN_STATUS_BAD_PARAM\n"


def statuses(result):
    return [failure["status"] for failure in result["failures"]]


@pytest.mark.parametrize(
    "saved",
    [
        FAILING.replace("\n", "\r\n").encode("utf-8-sig"),
        FAILING.replace("\n", "\r\n").encode("utf-16"),
        f"\n$ zstdcat cudnn-7.log.zst\n{FAILING}".encode(),
    ],
    ids=["byte order mark", "UTF-16", "text before it"],
)
def test_a_log_that_was_unpacked_and_saved_reads_the_same(saved):
    assert [call["arguments"] for call in calls(saved)] == [c["arguments"] for c in calls(FAILING)]
    result = summary("-", stdin=saved)
    assert (statuses(result), result["damage"]) == (["CUDNN_STATUS_BAD_PARAM"], [])


@pytest.mark.parametrize("byte", ["\0", "x"])
def test_the_reading_goes_on_after_a_line_that_is_too_long(byte):
    result = summary("-", stdin=FIRST + byte * 3_000_000 + FAILING[len(FIRST) :])
    assert (statuses(result), len(result["damage"])) == (["CUDNN_STATUS_BAD_PARAM"], 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FAILING[len(SECTION) :], "ask for the whole file"),
        (FAILING[len(FIRST) :], "ask for the whole file"),
        (FAILING.expandtabs(), "changed into spaces"),
    ],
    ids=["no first line", "only repeats", "no tabs"],
)
def test_a_log_that_cannot_be_read_is_refused_with_the_cause(text, cause):
    done = run("summary", "-", stdin=text)
    assert done.returncode == 2 and cause in done.stderr


def test_the_end_of_a_log_is_read_from_its_next_section():
    result = summary("-", stdin=repeats(2) + FAILING)
    assert (statuses(result), len(result["damage"])) == (["CUDNN_STATUS_BAD_PARAM"], 1)


def test_a_plain_log_in_the_same_file():
    plain = (SAMPLES / "wrong_shape.log").read_text()
    after = summary("-", stdin=FIRST + plain)
    assert statuses(after) == statuses(summary("-", stdin=plain)) != []
    before = summary("-", stdin=plain + FAILING)
    assert "a light log starts here" in before["damage"][0]["message"]


def test_a_later_version_is_named():
    done = run("summary", "-", stdin="cudnnlog-light 2 section\n")
    assert done.returncode == 2 and "needs a newer cudnnlog" in done.stderr


def test_a_stored_recording_opens():
    result = summary(DATA / "recording-format2")
    assert (result["damage"], result["recordings"][0]["exit_status"]) == ([], 0)
    assert result["values"]["nans"][0]["values_file"]
