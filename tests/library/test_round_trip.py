"""Rebuilt calls go to the real cuDNN, with no GPU, and what it logs has to equal the original."""

import re
import subprocess

import pytest

from libraries import newest_log, other_cudnn
from support import BUILD, CORPUS, DATA, SAMPLES, every_function, logging_into, table_rows

CASES = BUILD / "tests/cudnn_cases"
NO_LIBRARY = 3


def results(log, cudnn=None):
    """For each row that the log uses: the result, the row's name, the call and the reason."""
    done = subprocess.run(
        [BUILD / "tests/round_trip", log, *([cudnn] if cudnn else [])],
        capture_output=True,
        text=True,
    )
    if done.returncode == NO_LIBRARY:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]


def round_trip(*logs, cudnn=None):
    """The names of the rows that came back the same. Any that differs fails the test."""
    same = set()
    for log in logs:
        rows = results(log, cudnn)
        assert [row for row in rows if row[0] == "differs"] == [], log
        same |= {row[1] for row in rows if row[0] == "same"}
    return same


def reissued_rows(dropped):
    return {
        name
        for name, (kind, reissue, translation, _) in table_rows("function").items()
        if reissue == "arguments" and kind != "setup" and bool(translation) == dropped
    }


@pytest.mark.parametrize("newest", [False, True])
def test_every_function_of_cudnn_9(newest):
    cudnn = other_cudnn("_NEWEST") if newest else None
    same = round_trip(*every_function("91900"), *SAMPLES.glob("[cw]*.log"), cudnn=cudnn)
    assert sorted(reissued_rows(dropped=False) - same) == []


def test_dropped_functions_on_cudnn_7():
    same = round_trip(*every_function("7605"), *SAMPLES.glob("*-v7605*"), cudnn=other_cudnn(7))
    assert sorted(reissued_rows(dropped=True) - same) == []


def test_functions_on_cudnn_8():
    same = round_trip(*every_function("8907"), cudnn=other_cudnn(8))
    assert {"cudnnRNNForwardTraining", "cudnnRNNForward", "cudnnConvolutionForward"} <= same


def test_old_log_on_cudnn_9():
    same = round_trip(SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert "cudnnConvolutionBackwardFilter" in same


def test_a_difference_is_noticed(tmp_path):
    log = tmp_path / "odd.log"
    text = (SAMPLES / "wrong_shape.log").read_text()
    log.write_text(text.replace("vect: type=int; val=0", "vect: type=int; val=7"))
    with pytest.raises(AssertionError, match="differs"):
        round_trip(log)


@pytest.mark.skipif(not CASES.exists(), reason="this build found no cuDNN 9 headers")
def test_every_graph_operation(tmp_path):
    for case in subprocess.check_output([CASES], text=True).split():
        if case.startswith("graph_"):
            subprocess.run([CASES, case], env=logging_into(tmp_path / case), capture_output=True)
    logs = [*(CORPUS / "graphs").iterdir(), *tmp_path.iterdir()]
    constants = table_rows("constant")
    newer = {name for name in table_rows("operation") if constants[name][1] != "0"}
    # cuDNN 9.19 neither finalizes this one nor logs its contents.
    newer.add("CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR")
    assert set(table_rows("operation")) - round_trip(*logs) == newer
    logs.append(newest_log(tmp_path / "newest"))
    assert set(table_rows("operation")) == round_trip(*logs, cudnn=other_cudnn("_NEWEST")) & set(
        table_rows("operation")
    )


def test_the_newest_graphs_come_back_whole(tmp_path):
    log = newest_log(tmp_path / "log")
    rows = results(log, other_cudnn("_NEWEST"))
    assert rows and [row for row in rows if row[0] != "same"] == []
    # An attribute without a case would not be tested.
    used = set(re.findall(r"val=(CUDNN_ATTR_\w+)", log.read_text()))
    constants = table_rows("constant")
    used = {constants[name][0] for name in used if name in constants}
    in_rows = {
        number for _, numbers in table_rows("operation").values() for number in numbers.split()
    }
    new = {name: number for name, (number, since) in constants.items() if since != "0"}
    assert [name for name in new if "_ATTR_" in name and new[name] in in_rows - used] == []


@pytest.mark.parametrize("log", sorted(DATA.glob("newer/*")), ids=lambda log: log.name)
def test_stored_graphs_of_9_29_come_back_whole(log):
    assert {row[0] for row in results(log, other_cudnn("_NEWEST"))} == {"same"}


def test_a_newer_graph_is_made_on_an_older_library_where_it_can_be(tmp_path):
    rows = results(newest_log(tmp_path / "log", "plain_attention", "constants"))
    assert {row[0] for row in rows} == {"same"}
    assert "CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR" in {row[1] for row in rows}


@pytest.mark.parametrize(
    "case, reason",
    [
        ("lone_softmax", "CUDNN_BACKEND_OPERATION_SOFTMAX_DESCRIPTOR, which came with 9.20"),
        ("fp8_attention", "CUDNN_ATTR_OPERATION_SDPA_FWD_COMP_TYPE, which came with 9.29"),
        ("new_types", "CUDNN_DATA_BYTE_BOOLEAN, which came with 9.25"),
    ],
)
def test_an_older_library_says_what_it_lacks(case, reason, tmp_path):
    result, _, _, why = results(newest_log(tmp_path / "log", case))[0]
    assert (result, why) == ("unreached", f"this cuDNN is too old for {reason}")


@pytest.mark.parametrize("kind", ["values-nogpu", "vect-nogpu", "enums-nogpu"])
@pytest.mark.parametrize("version", [7605, 8907, 91900])
def test_odd_values(version, kind):
    cudnn = other_cudnn(version // 1000) if version < 90000 else None
    assert round_trip(CORPUS / f"versions/v{version}-{kind}.log.zst", cudnn=cudnn)
