"""Excerpts of logs, in the forms that public reports have."""

import pytest

from logs import record, scale, status
from support import CORPUS, DATA, plan, run, summary

PASTED = DATA / "pasted"
NOTICE = "Warning: CUDNN_STATUS_SUCCESS; Reason: cuDNN Library configuration is set to AUTO."


def records_of(log):
    return ["I! " + text for text in log.split("I! ")[1:]]


def test_header_as_nvidias_documentation_spells_it():
    result = summary(PASTED / "doc-header.log")
    assert (result["functions"], result["damage"]) == ({"cudnnSetActivationDescriptor": 1}, [])


def test_trials_of_a_search_in_7_are_not_the_programs_calls():
    result = summary(PASTED / "find-trials-v7.log")
    assert [(entry["call"], entry["count"]) for entry in result["operations"]] == [(12, 1)]


@pytest.mark.parametrize("algorithm", range(1, 5))
def test_call_that_directly_follows_a_search_in_7_is_the_programs(algorithm):
    records = records_of((PASTED / "find-trials-v7.log").read_text())
    result = summary("-", stdin="".join(records[:5]) + records[algorithm])
    assert [(entry["call"], entry["count"]) for entry in result["operations"]] == [(6, 1)]


def test_lengths_past_the_batch_are_dropped_in_7_3():
    log = (PASTED / "seqlen-v73.log").read_text()
    assert plan("-", stdin=log)["verdict"] == "planned"
    assert "{5, 3}" in run("export", "--to", "c", "-", stdin=log).stdout
    assert plan("-", stdin=log.replace("v7300", "v91900"))["verdict"] == "incomplete"


def test_end_of_a_lost_record_makes_no_second_process():
    result = summary(PASTED / "phantom-process.log")
    assert (result["processes"], result["failures"][0]["process"]) == (1, 789)


def test_traceback_of_a_lost_call_is_not_given_to_the_call_before_it():
    (failure,) = summary(PASTED / "lost-record.log")["failures"]
    assert failure["function"] == "cudnnConvolutionForward"
    assert "getXAlignment" in failure["reason"]


def test_status_after_the_engines_of_a_lost_call_blames_no_call():
    before, rest = (PASTED / "lost-record.log").read_text().split("W! ")
    (failure,) = summary("-", stdin=before + rest[rest.index("I! ") :])["failures"]
    assert (failure["function"], failure["certainty"]) == ("cudnnGetErrorString", "suspected")


@pytest.mark.parametrize("name", ["plans-built", "headerless"])
def test_refused_engines_on_the_console_are_evidence(name):
    (finding,) = summary(PASTED / f"{name}.log")["findings"]
    assert finding["rule"] == "no-engine" and finding["evidence"]


@pytest.mark.parametrize("name", ["load-perhaps", "windows-advice"])
def test_library_that_did_not_load_is_no_probe(name):
    result = summary(PASTED / f"{name}.log")
    assert result["failures"][0]["certainty"] == "shown"
    assert result["findings"][0]["rule"] == "library-load"


def test_configuration_notice_is_no_probe():
    def text(*messages):
        log = scale() + record("cudnnScaleTensor", *messages, level="W")
        return run("summary", "-", stdin=log).stdout

    assert "NOT FATAL" not in text(NOTICE)
    assert "NOT FATAL" in text(NOTICE, "Warning: CUDNN_STATUS_NOT_SUPPORTED; Reason: c > 4")


def failing_with(*messages):
    lines = [f"{kind}: CUDNN_STATUS_{name}; Reason: {text}" for kind, name, text in messages]
    traceback = record("cudnnScaleTensor", NOTICE, *lines, level="E")
    return scale() + traceback + status("cudnnGetErrorString", "NOT_SUPPORTED")


@pytest.mark.parametrize(
    ("other", "telling"),
    [
        (("Error", "NOT_SUPPORTED", "ptr->isSupported()"), ("Warning", "NOT_SUPPORTED", "c > 4")),
        (("Warning", "NOT_SUPPORTED", "k > 2"), ("Error", "NOT_SUPPORTED", "c > 4")),
        (
            ("Error", "NOT_SUPPORTED", "finalize_internal()"),
            ("Error", "NOT_SUPPORTED_SHAPE", "c > 4"),
        ),
        (
            ("Error", "NOT_SUPPORTED", "generate()"),
            ("Error", "NOT_SUPPORTED", "too wide at: c > 4"),
        ),
        (("Error", "BAD_PARAM", "k > 2"), ("Warning", "NOT_SUPPORTED", "c > 4")),
    ],
)
def test_reason_is_the_most_telling_message_wherever_it_stands(other, telling):
    for messages in (other, telling), (telling, other):
        assert summary("-", stdin=failing_with(*messages))["failures"][0]["reason"] == telling[2]


def test_all_shows_the_whole_traceback():
    log = failing_with(("Error", "NOT_SUPPORTED", "c > 4"), ("Error", "NOT_SUPPORTED", "outer()"))
    assert "outer()" not in run("summary", "-", stdin=log).stdout
    assert "line 16: error NOT_SUPPORTED: outer()" in run("summary", "--all", "-", stdin=log).stdout


def test_last_trial_of_a_thread_that_only_autotunes_is_not_used():
    operations = summary(CORPUS / "h200/jax_conv.log.zst")["operations"]
    assert sorted(entry["engine"] for entry in operations if not entry["trial"]) == [32, 33, 57]
