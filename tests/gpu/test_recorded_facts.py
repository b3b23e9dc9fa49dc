"""A replay is judged by what `record --light` saw."""

import pytest

from recorded import executed_with, override, size, with_facts, with_fault
from support import CORPUS, DATA, REAL, messages, problems, report, run

MISALIGNED = REAL / "batch_norm_misaligned/cudnn-670.log.zst"


@pytest.mark.parametrize("options", [[], ["--check"], ["--verify-log"]])
def test_the_same_fault_is_reproduced(on_gpu, options):
    result = on_gpu(*options, "-", stdin=with_fault(MISALIGNED))
    assert (result["verdict"], result["certainty"]) == ("reproduced", "shown"), problems(result)
    assert "misaligned address" in messages(result["results"])


@pytest.mark.parametrize(
    "log",
    [
        lambda: with_facts(MISALIGNED),
        lambda: with_fault(MISALIGNED, error="CUDA_ERROR_ILLEGAL_ADDRESS (700)"),
        lambda: with_fault(MISALIGNED, progress="finished"),
        lambda: with_fault(MISALIGNED, progress="unknown"),
    ],
    ids=["no fault", "another fault", "a later fault", "an unmarked call"],
)
def test_a_fault_that_the_log_does_not_show_is_not_reproduced(on_gpu, log):
    result = on_gpu("-", stdin=log())
    assert result["verdict"] == "failed", problems(result)


def test_a_fault_that_does_not_come_back(on_gpu):
    result = on_gpu("-", stdin=with_fault(MISALIGNED).replace("0x7f1d33e0aa04", "0x7f1d33e0aa00"))
    assert result["verdict"] == "not_reproduced", problems(result)
    assert "full device" not in " ".join(result["notes"])


def test_a_reduced_log_keeps_the_fault(on_gpu, cudnn, tmp_path):
    small = tmp_path / "small.log"
    result = report("reduce", *cudnn, "-o", small, "-", stdin=with_fault(MISALIGNED))
    assert result["failure"]["outcome"] == "reproduced"
    assert on_gpu(small)["verdict"] == "reproduced"


def test_the_exported_program_faults(run_exported, tmp_path):
    (tmp_path / "log").write_text(with_fault(MISALIGNED))
    done = run_exported(tmp_path / "log")
    assert done.returncode == 1 and "misaligned address" in done.stdout


@pytest.mark.parametrize("recorded", [0, 1 << 20])
def test_a_recorded_workspace_does_not_limit_the_plan(on_gpu, recorded):
    log = executed_with(DATA / "attention_backward.log.zst", *size("workspaceSize", recorded))
    result = on_gpu("--check", "--verify-log", "-", stdin=log)
    assert result["verdict"] == "ok", problems(result)


@pytest.fixture
def halved_matmul(tmp_path):
    """A matmul that is declared for a batch of 16, and run on 8."""
    whole = CORPUS / "graphs/matmul_dynamic_shape.log.zst"
    (tmp_path / "declared").write_text(run("dump", "--raw", "--calls", 3306, whole).stdout)
    blocks = override(1, [8, 128, 32], [4096, 32, 1]) + override(2, [8, 32, 128], [4096, 128, 1])
    blocks += override(3, [8, 32, 32], [1024, 32, 1])
    (tmp_path / "halved").write_text(executed_with(tmp_path / "declared", *blocks))
    return tmp_path / "halved"


def test_overriding_shapes_reach_cudnn(on_gpu, halved_matmul):
    """With the declared shapes, the call would write past the end of its output."""
    result = on_gpu("--check", halved_matmul)
    assert result["verdict"] == "ok", problems(result)
    assert (result["elements"]["compared"], result["assumed"]) == (8 * 32 * 32, [])


def test_the_exported_program_overrides_shapes(run_exported, halved_matmul):
    done = run_exported("--check", halved_matmul)
    assert done.returncode == 0, done.stdout + done.stderr
