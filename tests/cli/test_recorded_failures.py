"""Failures that only `record --light` sees, or sees better: faults, hangs and a full device."""

import pytest

from logs import record, scale, traceback
from recorded import facts, fault, returned, size, with_facts, with_fault
from support import DATA, REAL, dump, plan, report, run, summary, unpack

MISALIGNED = REAL / "batch_norm_misaligned/cudnn-670.log.zst"
ILLEGAL = "CUDA_ERROR_ILLEGAL_ADDRESS (700)"
MIB = 1 << 20


def call(*lines, status="SUCCESS", thread=1, **more):
    return scale(thread=thread, **more) + facts(*returned(status), *lines, thread=thread)


def failures(log):
    listed = summary("-", stdin=log)["failures"]
    return [(entry["call"], entry["kind"], entry["certainty"]) for entry in listed]


def causes(log):
    findings = summary("-", stdin=log)["findings"]
    return {entry["rule"]: entry for entry in findings if entry["severity"] == "error"}


def test_a_legacy_status_is_shown_and_none_is_missing():
    assert failures(call() + call(status="BAD_PARAM")) == [(3, "status", "shown")]
    text = run("summary", "-", stdin=with_facts(MISALIGNED)).stdout
    assert text.startswith("NO FAILURE") and "gives no status" not in text


def test_a_fault_in_a_running_call_is_a_failure_with_its_cause():
    console = "torch.AcceleratorError: CUDA error: misaligned address\n"
    log = with_fault(MISALIGNED) + console
    [failure] = summary("-", stdin=log)["failures"]
    assert failure["function"] == "cudnnBatchNormalizationForwardTrainingEx"
    assert failure["status"] == "CUDA_ERROR_MISALIGNED_ADDRESS"
    assert (failure["certainty"], failure["progress"]) == ("shown", "running")
    [cause] = causes(log).values()
    assert (cause["rule"], cause["certainty"]) == ("misaligned-pointer", "shown")
    assert cause["message"] == (
        "bnBiasData at 0x7f1d33e0aa04 is aligned to 4 bytes only. Batch norm in half and NHWC "
        "accepts that, and its kernel can then fault "
        "(https://github.com/pytorch/pytorch/issues/195186)."
    )
    page = run("export", "--to", "html", "-", stdin=log).stdout
    assert "Calls around the failure" in page and "NO FAILURE" not in page


@pytest.mark.parametrize(
    "log",
    [lambda: call(*fault()), lambda: with_fault(MISALIGNED, error=ILLEGAL)],
    ids=["aligned pointers", "another fault"],
)
def test_a_pointer_is_not_blamed_without_evidence(log):
    assert {rule: cause["certainty"] for rule, cause in causes(log()).items()} == {
        "kernel-fault": "suspected"
    }


@pytest.mark.parametrize("progress", ["waiting", "finished"])
def test_a_call_that_was_not_running_is_not_blamed(progress):
    log = with_fault(MISALIGNED, progress=progress)
    assert [entry[1:] for entry in failures(log)] == [("fault", "suspected")]
    assert list(causes(log)) == ["earlier-cuda-error"]
    assert "the log shows" not in run("export", "--to", "c", "-", stdin=log).stdout


def test_an_assertion_is_not_cudnns():
    assert failures(call(*fault(error="CUDA_ERROR_ASSERT (710)"))) == [(1, "fault", "suspected")]


def test_the_calls_in_flight_make_one_failure():
    waiting = fault("waiting")
    log = call() + call(*waiting, thread=2) + call(*fault()) + call(*waiting) + call(*waiting)
    assert failures(log) == [(5, "fault", "shown")]
    assert summary("-", stdin=log)["failures"][0]["waiting_calls"] == 3


def test_of_two_running_calls_neither_is_certain():
    log = call(*fault()) + call(*fault(), thread=2)
    assert failures(log) == [(1, "fault", "suspected"), (3, "fault", "suspected")]


def test_each_unmarked_call_is_a_suspect_and_none_is_cleared():
    log = call() + call(*fault("unknown")) + call(*fault("unknown")) + call(*fault("waiting"))
    assert failures(log) == [(3, "fault", "suspected"), (5, "fault", "suspected")]
    assert {entry["progress"] for entry in summary("-", stdin=log)["failures"]} == {"unknown"}
    [cause] = causes(log).values()
    assert cause["certainty"] == "suspected" and "may be one of cuDNN's" in cause["message"]
    text = " ".join(run("summary", "-", stdin=log).stdout.split())
    assert "CUDA_LAUNCH_BLOCKING=1" in text and "not cuDNN's" not in text
    assert " OR cudnnScaleTensor" in text and "THEN" not in text
    assert "the log shows" not in run("export", "--to", "c", "-", stdin=log).stdout


@pytest.mark.parametrize("order", [("running", "unknown"), ("unknown", "running")])
def test_a_running_call_is_not_certain_beside_an_unmarked_one(order):
    log = call(*fault(order[0])) + call(*fault(order[1]), thread=2)
    assert failures(log) == [(1, "fault", "suspected"), (3, "fault", "suspected")]


def test_the_pointer_of_an_unmarked_call_is_only_suspected():
    cause = causes(with_fault(MISALIGNED, progress="unknown"))["misaligned-pointer"]
    assert cause["certainty"] == "suspected"


def test_each_process_has_its_own_fault():
    log = "".join(scale(process=n) + facts(*returned(), *fault(), process=n) for n in (1, 2))
    assert failures(log) == [(1, "fault", "shown"), (3, "fault", "shown")]


def test_later_failures_do_not_move_the_blame_out_of_cudnn():
    log = call(*fault(error=ILLEGAL)) + scale()
    log += traceback("cudnnScaleTensor", "EXECUTION_FAILED", "err 700")
    log += facts(*returned("EXECUTION_FAILED"))
    assert [entry[1] for entry in failures(log)] == ["fault", "status"]
    assert "kernel-fault" in causes(log) and "earlier-cuda-error" not in causes(log)


def test_a_call_that_faults_and_fails_is_one_failure():
    log = call(*fault(), status="EXECUTION_FAILED", address=0x7F0000000004)
    assert failures(log) == [(1, "status", "shown")]
    assert causes(log)["misaligned-pointer"]["certainty"] == "shown"


def test_a_faulting_repeat_is_kept_and_exported_as_a_failure():
    log = call() + call() + call(*fault())
    assert plan("--unique", "-", stdin=log)["functions"] == {"cudnnScaleTensor": 2}
    program = run("export", "--to", "c", "-", stdin=log).stdout
    assert "the log shows CUDA_ERROR_MISALIGNED_ADDRESS" in program


def test_a_call_that_never_returned_is_said_so():
    log = scale() + facts()
    assert failures(log) == [(1, "never_returned", "suspected")]
    assert run("summary", "-", stdin=log).stdout.startswith("PERHAPS")
    assert "[never returned]" in run("dump", "-", stdin=log).stdout
    assert dump("-", stdin=log)[0]["recorded"]["returned"] is False


@pytest.mark.parametrize(
    "status, free, certainty",
    [
        ("INTERNAL_ERROR", 3 * MIB, "shown"),
        ("INTERNAL_ERROR", 900 * MIB, "suspected"),
        ("INTERNAL_ERROR", 70000 * MIB, None),
        ("ALLOC_FAILED", 900 * MIB, "shown"),
        ("EXECUTION_FAILED", 3 * MIB, "suspected"),
        ("BAD_PARAM", 3 * MIB, None),
    ],
)
def test_the_free_memory_decides_whether_memory_ran_out(status, free, certainty):
    log = record("cudnnCreate") + facts(*returned(status), *size("freeMemory", free))
    assert summary("-", stdin=log)["failures"][0]["free_memory"] == free
    cause = causes(log).get("out-of-memory", {})
    assert cause.get("certainty") == certainty
    assert certainty is None or "MiB free" in cause["message"]


def test_a_failure_after_a_fault_is_not_put_down_to_memory():
    log = call(*fault()) + call(*size("freeMemory", MIB), status="INTERNAL_ERROR")
    assert list(causes(log)) == ["kernel-fault"]


def test_a_lack_of_memory_comes_with_the_workspace():
    lines = returned("INTERNAL_ERROR") + size("freeMemory", MIB) + size("workspaceSize", 48 * MIB)
    log = with_facts(
        DATA / "attention_backward.log.zst",
        lambda call: lines if call["function"] == "cudnnBackendExecute" else None,
    )
    cause = causes(log)["out-of-memory"]
    assert cause["certainty"] == "shown"
    assert "1.0 MiB free, and the call's workspace is 48.0 MiB" in cause["message"]


def test_a_fault_is_a_difference_only_from_a_log_that_would_show_it(tmp_path):
    (tmp_path / "faults").write_text(with_fault(MISALIGNED))
    (tmp_path / "works").write_text(with_facts(MISALIGNED))
    [change] = report("diff", tmp_path / "faults", tmp_path / "works")["changed"]
    assert change["differences"] == ["outcome"]
    result = report("diff", tmp_path / "faults", MISALIGNED)
    assert result["equal"] and "CUDA_ERROR_MISALIGNED_ADDRESS" in " ".join(result["notes"])


def test_an_unreadable_fact_is_reported_as_damage():
    result = summary("-", stdin=call(*fault(progress="sideways")))
    assert result["failures"] == [] and '"fault"' in result["damage"][0]["message"]


def test_misaligned_bias_is_a_warning_where_the_log_shows_no_fault():
    [finding] = summary(MISALIGNED)["findings"]
    assert (finding["rule"], finding["severity"]) == ("misaligned-pointer", "warning")
    assert finding["message"].startswith("bnBiasData at 0x7f1d33e0aa04")
    aligned = unpack(MISALIGNED).replace(b"0x7f1d33e0aa04", b"0x7f1d33e0aa10")
    assert summary("-", stdin=aligned)["findings"] == []


def test_console_is_asked_for_if_the_program_failed_and_the_log_shows_nothing(tmp_path):
    recording = REAL / "ctc_bad_labels"
    assert "ended with exit status 1" in summary(recording)["request"]
    assert summary(REAL / "attention_new_lengths")["request"] is None
    (tmp_path / "console").write_text("ValueError: the batch is empty\n")
    assert summary(recording, tmp_path / "console")["request"] is None
