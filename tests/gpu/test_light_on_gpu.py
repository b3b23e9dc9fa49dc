"""record --light and --tensors round real programs."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import BUILD, CORPUS, INPUTS, dump, needs, problems, report, run, summary

pytestmark = needs("torch")

HERE = Path(__file__).parent
CASES = BUILD / "tests/cudnn_cases"
MODES = {"full": [], "light": ["--light"], "tensors": ["--tensors"]}
# Without autotuning, JAX makes the same calls in every run.
JAX = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}


def record(folder, options, *command, env=JAX):
    words = [BUILD / "cudnnlog", "record", "-o", folder, *options, "--", *command]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | env)


def record_each_way(folder, *command, **settings):
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda m: record(folder / m, MODES[m], *command, **settings), MODES)
        return dict(zip(MODES, runs, strict=True))


def record_real(folder, name, *options):
    return record(folder, options, sys.executable, INPUTS / "real/programs.py", name)


def remarks(folder):
    return json.loads((folder / "recording.json").read_text())["remarks"]


def operations(log):
    return [(o["kind"], o["tensors"], o["count"]) for o in summary(log)["operations"]]


def assert_same_calls(full, light):
    difference = run("diff", full, light)
    assert difference.returncode == 0, difference.stdout
    assert sorted(operations(full), key=str) == sorted(operations(light), key=str) != []
    result = summary(light)
    assert (result["damage"], result["failures"], remarks(light)) == ([], [], [])


@pytest.mark.parametrize(
    "name", ["resnet50", "lstm", "attention", "jax_program", "threads_and_forks", "captured"]
)
def test_a_light_recording_equals_a_full_one_and_changes_no_result(on_gpu, tmp_path, name):
    runs = record_each_way(tmp_path, sys.executable, HERE / "recorded_programs.py", name)
    for mode, done in runs.items():
        assert (done.returncode, done.stdout) == (0, runs["full"].stdout), done.stderr
        result = on_gpu("--kernels", tmp_path / f"{mode}.txt", tmp_path / mode)
        assert result["verdict"] == "ok", problems(result)
    kernels = {mode: (tmp_path / f"{mode}.txt").read_text().splitlines() for mode in MODES}
    in_order = sorted if name == "threads_and_forks" else list
    for mode in ("light", "tensors"):
        assert_same_calls(tmp_path / "full", tmp_path / mode)
        assert in_order(kernels[mode]) == in_order(kernels["full"]) != []
    values = summary(tmp_path / "tensors")["values"]
    assert values["nans"] == [] and values["scanned_calls"] > 0
    assert (values["unscanned_calls"] > 0) == (name == "captured") or name == "jax_program"


def test_autotuning_under_torchrun(tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    program = ["--nproc-per-node", "2", HERE / "recorded_programs.py", "autotuned"]
    done = record(tmp_path / "logs", ["--tensors"], sys.executable, *torchrun, *program)
    assert done.returncode == 0, done.stderr
    result = summary(tmp_path / "logs")
    assert (result["processes"], result["failures"], result["values"]["nans"]) == (2, [], [])
    assert result["functions"]["cudnnBatchNormalizationBackwardEx"] == 6


@pytest.mark.parametrize("part", range(4))
def test_every_legacy_function_and_graph_case(here, tmp_path, part):
    libraries = f"{Path(here['library']).parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    for case in subprocess.check_output([CASES], text=True).split()[part::4]:
        runs = record_each_way(tmp_path / case, CASES, case, env={"LD_LIBRARY_PATH": libraries})
        assert len({done.returncode for done in runs.values()}) == 1, case
        for mode in ("light", "tensors") if runs["full"].returncode == 0 else ():
            difference = run("diff", tmp_path / case / "full", tmp_path / case / mode)
            assert difference.returncode == 0 or case == "searches", difference.stdout
        assert remarks(tmp_path / case / "tensors") == [] or case == "graph_attention_backward"


@pytest.mark.parametrize(
    "log",
    [
        INPUTS / "models/nested_attention",
        CORPUS / "graphs/sdpa_fp8_bprop.log.zst",
        CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst",
        CORPUS / "h200/gru_packed.log.zst",
    ],
    ids=lambda log: log.name,
)
def test_ragged_paged_and_cut_calls_of_a_replay(cudnn, on_gpu, tmp_path, log):
    folder = tmp_path / "logs"
    done = record(folder, ["--tensors"], BUILD / "cudnnlog", "replay", *cudnn, log)
    # The page tables of this one are just over the limit.
    is_too_large = "decode_and_prefill" in log.name
    assert done.returncode == 0, done.stdout + done.stderr
    assert ["take over 2 MiB" in remark for remark in remarks(folder)] == [True] * is_too_large
    values = summary(folder)["values"]
    assert values["scanned_calls"] > 0 == values["unscanned_calls"]
    assert bool(list(folder.glob("index-*"))) == ("nested" in log.name)
    assert sorted(operations(log), key=str) == sorted(operations(folder), key=str)
    result = on_gpu(folder)
    assert result["verdict"] == "ok", problems(result)


@pytest.mark.parametrize(
    ("name", "blame"),
    [
        ("attention_low_scores", "cudnn"),
        ("attention_mask_type", "inputs"),
        ("ctc_bad_labels", "inputs"),
    ],
)
def test_failures_that_depend_on_values_are_reproduced(on_gpu, here, tmp_path, name, blame):
    if not here["cudnn_version"].startswith("9.19."):
        pytest.skip("these bugs are known only of cuDNN 9.19")
    done = record_real(tmp_path / "logs", name, "--tensors")
    saved = list((tmp_path / "logs").glob("*.safetensors"))
    assert done.returncode != 0 and saved, done.stderr
    assert all(path.name in done.stderr for path in saved)
    assert "NO FAILURE" not in run("summary", tmp_path / "logs").stdout
    result = on_gpu(tmp_path / "logs")
    assert (result["verdict"], result["blame"]) == ("reproduced", blame), problems(result)


def test_a_fault_after_the_call_returned_is_shown_and_reproduced(on_gpu, tmp_path):
    done = record_real(tmp_path / "logs", "batch_norm_misaligned", "--light")
    assert not list((tmp_path / "logs").glob("*.safetensors"))
    (failure,) = summary(tmp_path / "logs")["failures"]
    assert (failure["status"], failure["certainty"]) == ("CUDA_ERROR_MISALIGNED_ADDRESS", "shown")
    assert "CUDA_ERROR_MISALIGNED_ADDRESS" in done.stderr
    assert on_gpu(tmp_path / "logs")["verdict"] == "reproduced"


def test_a_fault_of_another_kernel_is_not_put_down_to_cudnn(tmp_path):
    workloads = INPUTS / "workloads.py"
    record(tmp_path / "logs", ["--light"], sys.executable, workloads, "sticky_error", "-")
    progress = [call["recorded"]["progress"] for call in dump(tmp_path / "logs")]
    assert "finished" in progress and "running" not in progress


def progress_round_fault(folder, here, culprit, *options, **variables):
    """The progress of the calls before the faulting kernel, and of those from it on."""
    program = sys.executable, HERE / "quick_repeats.py", here["library"], culprit
    done = record(folder, options, *program, env=variables)
    assert "illegal memory access" in done.stderr, done.stderr
    calls = [call for call in dump(folder) if call["function"] == "cudnnTransformTensor"]
    progress = [call["recorded"]["progress"] for call in calls]
    return progress[: int(done.stdout)], progress[int(done.stdout) :]


@pytest.mark.alone
@pytest.mark.parametrize("culprit", ["cudnn", "other"])
def test_a_fault_among_quick_repeats_is_narrowed_to_a_few_calls(here, tmp_path, culprit):
    # The clock decides which calls are marked, so it can take several runs to meet unmarked ones.
    for attempt in range(5):
        before, after = progress_round_fault(tmp_path / str(attempt), here, culprit, "--light")
        assert set(before[:-16]) == {None} and set(before) <= {None, "unknown"}
        assert set(after[1:]) <= {"unknown", "waiting"} and set(after[16:]) == {"waiting"}
        assert after[0] in ("unknown", "running" if culprit == "cudnn" else "waiting")
        if after[0] == "unknown":
            break
    suspects = summary(tmp_path / str(attempt))["failures"]
    assert [(entry["progress"], entry["certainty"]) for entry in suspects] == [
        ("unknown", "suspected")
    ] * (before + after).count("unknown")


@pytest.mark.parametrize(
    ("mode", "variables"), [("--tensors", {}), ("--light", {"CUDA_LAUNCH_BLOCKING": "1"})]
)
def test_the_advised_recordings_name_the_repeat_that_faults(here, tmp_path, mode, variables):
    before, after = progress_round_fault(tmp_path / "logs", here, "cudnn", mode, **variables)
    assert set(before) == {None} and after[0] == "running" and "unknown" not in after


def test_a_named_call_is_saved_before_it_faults(tmp_path):
    from safetensors.torch import load_file

    record_real(tmp_path / "logs", "batch_norm_misaligned", "--tensors", "--save", "BatchNorm")
    (saved,) = (tmp_path / "logs").glob("values-*")
    tensors = load_file(saved)
    assert tensors["before/xData"].shape == (3, 15, 15, 32) and tensors["before/xData"].std() > 0.9
    assert not [name for name in tensors if name.startswith("after/")]


def scan(folder, here, case, *options):
    program = sys.executable, HERE / "scanned_calls.py", here["library"], case
    done = record(folder, ["--tensors", *options], *program)
    assert done.returncode == 0, done.stderr
    calls = [call for call in dump(folder) if call["function"] == "cudnnTransformTensor"]
    return json.loads(done.stdout), [call["recorded"] for call in calls], done.stderr


def test_digests_equal_pytorchs_in_every_type_and_layout(here, tmp_path):
    groups, calls, _ = scan(tmp_path / "logs", here, "digests")
    assert len(calls) == 5 * len(groups)
    for i, expected in enumerate(groups):
        inputs = [call["digests"][0] for call in calls[5 * i : 5 * i + 5]]
        for digest in inputs[:4]:
            found = [digest[key] for key in ("nans", "infinities", "least", "most")]
            assert found == pytest.approx(expected, rel=1e-8), i
        assert [digest["hash"] == inputs[0]["hash"] for digest in inputs] == [True] * 4 + [False]


def test_an_input_that_the_call_overwrites_is_saved_as_it_was(on_gpu, here, tmp_path):
    from safetensors.torch import load_file

    before, calls, _ = scan(tmp_path / "logs", here, "overwritten")
    assert [call["values_file"] is not None for call in calls] == [False, True, True]
    tensors = load_file(tmp_path / "logs" / calls[1]["values_file"])
    (name,) = [name for name in tensors if name.startswith("after/")]
    assert tensors[name.replace("after", "before")].flatten().tolist() == before
    assert tensors[name].isnan().sum() == 1
    assert on_gpu(tmp_path / "logs")["blame"] == "inputs"


def test_values_stay_within_their_limit(here, tmp_path):
    _, calls, said = scan(tmp_path / "logs", here, "overwritten", "--values-limit", "1K")
    assert [call["values_file"] is not None for call in calls] == [False, False, True]
    assert "--values-limit left no room" in said


def test_diff_names_the_first_call_with_equal_inputs_and_other_outputs(tmp_path):
    program = "import torch; torch.manual_seed(0); n = torch.nn\n"
    program += "n.Sequential(n.BatchNorm2d(64), n.Conv2d(64, 64, 3), n.BatchNorm2d(64)).cuda()"
    program += "(torch.randn(8, 64, 32, 32).cuda())"
    runs = {"a": {}, "b": {}, "without TF32": {"NVIDIA_TF32_OVERRIDE": "0"}}
    with ThreadPoolExecutor() as pool:
        for name, env in runs.items():
            pool.submit(
                record, tmp_path / name, ["--tensors"], sys.executable, "-c", program, env=env
            )
    assert report("diff", tmp_path / "a", tmp_path / "b")["equal"]
    (values,) = report("diff", tmp_path / "a", tmp_path / "without TF32")["values"]
    assert (values["inputs"], values["outputs"]["kind"]) == (None, "convolution_forward")


@pytest.mark.alone
def test_running_out_of_memory_is_shown(tmp_path):
    program = sys.executable, INPUTS / "workloads.py", "starved_conv3d", "-"
    assert record(tmp_path / "logs", ["--light"], *program).returncode == 1
    failure = summary(tmp_path / "logs")["failures"][0]
    assert failure["certainty"] == "shown" and failure["free_memory"] < 64 << 20
