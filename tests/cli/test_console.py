"""What a program printed: alone, and beside a log."""

from random import Random

import pytest

import forms
from logs import scale, status
from support import DATA, run, summary

FOLDER = DATA / "messages"
STATUS = "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED\n"
FAULT = "torch.AcceleratorError: CUDA error: an illegal memory access was encountered\n"
OFF = "torch.backends.cudnn.enabled = False\n"
CREATED = status("cudnnCreate", "SUCCESS")


def read(text):
    return summary("-", stdin=text)


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def failures(result):
    return [(entry["status"], entry["certainty"], entry["call"]) for entry in result["failures"]]


def request(text):
    return read(text)["request"]


@pytest.mark.parametrize(
    ("name", "rule", "status"),
    [
        ("sublibrary", "library-load", "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED"),
        ("nvrtc-missing", "runtime-compiler", "unknown"),
        ("pytorch-no-engine", "no-engine", "unknown"),
        ("pytorch-old-gpu", "unsupported-gpu", "unknown"),
        ("tensorflow-no-algorithm", "out-of-memory", "CUDNN_STATUS_ALLOC_FAILED"),
        ("onnxruntime-convolution", "no-engine", "HEURISTIC_QUERY_FAILED"),
    ],
)
def test_message_gets_its_status_its_cause_and_a_request(name, rule, status):
    text = (FOLDER / f"{name}.txt").read_text()
    result = read(text)
    assert [entry["status"] for entry in result["failures"]] == [status]
    cause = result["findings"][0]
    assert (cause["rule"], cause["severity"]) == (rule, "error") and cause["advice"]
    assert "CUDNN_LOGLEVEL_DBG=3" in request(text)


@pytest.mark.parametrize(
    ("line", "rule", "words"),
    [
        (
            "Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0",
            "mixed-versions",
            "",
        ),
        ("ImportError: libcudnn.so.9: cannot open shared object file", "library-load", ""),
        ("Could not load dynamic library 'cudnn64_8.dll'; dlerror: not found", "library-load", ""),
        (
            "cuDNN Error: [cudnn_frontend] Error: No execution plans built successfully.",
            "no-engine",
            "",
        ),
        ("cuDNN Frontend error: No valid engine configs for Matmul_MUL_", "no-engine", ""),
        ("FAILED_PRECONDITION: DNN library initialization failed.", "usual-causes", "not start"),
        ("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED", "usual-causes", "not start"),
        (
            "Expected mha_graph->execute(handle, pack).is_good() to be true",
            "usual-causes",
            "attention",
        ),
        (
            "Failed to call DoRnnForward with model config: [rnn_mode]: 2",
            "usual-causes",
            "recurrent",
        ),
        ("cuDNN Frontend error: hidden_dim should be a multiple of 8", "usual-causes", "refused"),
        ("UNKNOWN: <unknown cudnn status: 5003>", "usual-causes", "could not run a kernel"),
        ("cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may", "usual-causes", "contiguous"),
        ("CUDNN failure 2000: CUDNN_STATUS_BAD_PARAM ; GPU=0", "usual-causes", "an argument"),
        (FAULT + STATUS, "earlier-cuda-error", ""),
        ("Could not load library libcublasLt.so.12. Error: no such file", "library-load", ""),
        ("Invalid handle. Cannot load symbol cublasLtCreate", "library-load", ""),
        ("ImportError: Could not find 'cudnn64_7.dll'.", "library-load", ""),
        ("libcudnn.so.8: version `libcudnn.so.8' not found", "library-load", ""),
        ("Failed to create CUDAExecutionProvider. Require cuDNN 9.*", "library-load", ""),
        ("cuDNN Backward Data function launch failure : input", "usual-causes", "run a kernel"),
        ("cuDNN launch failure\nCUDNN_STATUS_NOT_SUPPORTED", "usual-causes", "contiguous"),
        ("cudnn RNN backward can only be called in training mode", "usual-causes", "inference"),
        ("cuda_dnn.cc:88] Check failed: checked narrowing failed", "usual-causes", "32-bit"),
        ("cuDNN error: CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH", "usual-causes", "CUDA context"),
        ("cuDNN error: CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT", "usual-causes", "workspace"),
        ("Autotuner could not find any supported configs for HLO: %cudnn-conv", "no-engine", ""),
        ("Autotuning failed for HLO: %cudnn-conv.1", "no-engine", ""),
        ("[cudnn_frontend] ERROR: No valid engine configs for ConvFwd_", "no-engine", ""),
    ],
)
def test_forms_of_error(line, rule, words):
    result = read(line)
    assert result["failures"] and rules(result) == [rule]
    assert words in result["findings"][0]["message"]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (STATUS, {"CUDA_LAUNCH_BLOCKING"}),
        ("GET was unable to find an engine", {"CUDNN_FRONTEND_LOG_INFO"}),
        ("CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH", {"LD_DEBUG"}),
        ("CUDNN_STATUS_ALLOC_FAILED", {"nvidia-smi"}),
        ("CUDNN_STATUS_BAD_PARAM", set()),
    ],
)
def test_request_asks_only_for_what_would_settle_it(text, wanted):
    extras = {"CUDA_LAUNCH_BLOCKING", "CUDNN_FRONTEND_LOG_INFO", "LD_DEBUG", "nvidia-smi"}
    advice = request(text)
    assert {extra for extra in extras if extra in advice} == wanted


@pytest.mark.parametrize("form", [*forms.LABELS, *forms.QUOTES, forms.docker, forms.coloured])
def test_pasted_error(form):
    lines = (FOLDER / "tensorflow-no-algorithm.txt").read_text().splitlines()
    result = read("\n".join(form(lines, Random(0))))
    assert rules(result) == ["out-of-memory", "no-engine"]


@pytest.mark.parametrize("at", [len(STATUS) - n for n in (2, 7, 10, 17)])
def test_status_that_a_terminal_has_wrapped(at):
    [failure] = read(f"> {STATUS[:at]}\n> {STATUS[at:]}")["failures"]
    assert failure["status"] == "CUDNN_STATUS_EXECUTION_FAILED"


@pytest.mark.parametrize("after", ["", "\nEXIT 1\n"])
def test_status_of_a_newer_cudnn_is_taken_as_it_is(after):
    [failure] = read("error: CUDNN_STATUS_SOMETHING_NEW" + after)["failures"]
    assert failure["status"] == "CUDNN_STATUS_SOMETHING_NEW"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("Check failed: cudnnSetStream(h, s) == CUDNN_STATUS_SUCCESS (3 vs. 0)", "BAD_PARAM"),
        ("Check failed: e == CUDNN_STATUS_SUCCESS (5003 vs. 0)", "EXECUTION_FAILED_CUDART"),
        ("UNKNOWN: <unknown cudnn status: 14>", "VERSION_MISMATCH"),
        ("cuDNN error 3000 at conv.cu:88", "NOT_SUPPORTED"),
        ("(External) CUDNN error(9).", "NOT_SUPPORTED"),
        ("[E] Cudnn Error in initializeCommonContext: 4 (Could not start)", "INTERNAL_ERROR"),
        (
            "Error while calling cudnnCreate(&h) in file a.cpp:104. code: 1, reason:",
            "NOT_INITIALIZED",
        ),
        ("cudnnConvolutionForward returned 8", "EXECUTION_FAILED"),
    ],
)
def test_status_as_a_number(line, name):
    assert failures(read(line))[0][0] == f"CUDNN_STATUS_{name}"


@pytest.mark.parametrize(
    "line",
    [
        "RuntimeError: this layer needs cuDNN 9.2 or later",
        "terminate called after throwing an instance of 'cudnn_frontend::cudnnException'",
        "[CUDNN ERROR] at file attention.cpp:205",
        "RuntimeError: cuDNN error: 77",
    ],
)
def test_error_in_other_words_is_reported_and_gets_no_cause(line):
    result = read(f"Epoch 1\n{line}\n")
    assert [(entry["status"], entry["line"]) for entry in result["failures"]] == [("unknown", 2)]
    assert result["request"] and not rules(result)


@pytest.mark.parametrize(
    "line",
    [
        "AttributeError: module 'torch.backends.cudnn' has no attribute 'x'",
        "FileNotFoundError: No such file: '/data/cudnn/a.txt'",
        '    raise RuntimeError("cuDNN error: unknown")',
        "conv.cu:12: error: 'cudnnFoo' was not declared",
        "UserWarning: an error: cuDNN is old",
        "cudnnGetVersion returned 9.1.0",
        "cudnnCreate returned 0",
        "cuDNN error: 0",
        "max error: 1e-3 against cuDNN",
        "cudnn error: 3.5e-4",
        "cudnn_error: 0.001",
    ],
)
def test_line_that_only_resembles_an_error(line):
    assert read(CREATED + scale() + line)["failures"] == []


def test_engines_that_ran_and_failed_go_before_the_lack_of_an_engine():
    assert rules(summary(FOLDER / "xla-convolution.txt")) == ["usual-causes", "no-engine"]


def test_console_that_only_mentions_nan_is_no_damage(tmp_path):
    (tmp_path / "cudnn.log").write_text(CREATED + scale())
    (tmp_path / "console.txt").write_text("the loss is NaN\n")
    assert summary(tmp_path)["damage"] == []


def test_thread_gives_each_status_once():
    thread = f"It fails:\n```\n{STATUS}```\nSame here.\n> {STATUS}I get CUDNN_STATUS_BAD_PARAM.\n"
    found = read(thread)["failures"]
    assert [(entry["status"][13:], entry["line"], entry["function"]) for entry in found] == [
        ("EXECUTION_FAILED", 3, None),
        ("BAD_PARAM", 7, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        FAULT,
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n",
        "Loaded cuDNN version 91900\nEpoch 1\n",
        "if (status == CUDNN_STATUS_NOT_SUPPORTED) {\ncase CUDNN_STATUS_BAD_PARAM:\n",
    ],
    ids=["fault", "memory", "no error", "source code"],
)
def test_text_without_an_error_of_cudnn_is_refused(text):
    done = run("summary", "-", stdin=text)
    assert (done.returncode, done.stdout) == (2, "")


def test_other_commands_point_to_summary():
    done = run("replay", "-", stdin=STATUS)
    assert done.returncode == 2 and "summary explains" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "UserWarning: Plan failed with a cudnnException: CUDNN_STATUS_NOT_SUPPORTED\n",
        "E cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory\n",
        "UserWarning: Applied workaround for CuDNN issue, install nvrtc.so\n",
        "E slow_operation_alarm.cc:65] Trying algorithm eng0{} for conv is taking a while...\n",
    ],
)
def test_harmless_message_is_no_failure(line):
    for text in (line, CREATED + scale() + line):
        result = read(text)
        assert (result["failures"], rules(result)) == ([], ["harmless-message"])


def test_status_glued_to_the_record_is_a_suspected_failure_of_its_call():
    result = summary(FOLDER / "console-status.log")
    assert failures(result) == [("CUDNN_STATUS_BAD_PARAM", "suspected", 1)]
    assert rules(result)[0] == "half-compute-type"


def test_library_that_did_not_load_is_a_failure():
    result = summary(FOLDER / "loader-nvrtc.log")
    assert len(result["failures"]) == 1
    assert [(entry["rule"], entry["severity"]) for entry in result["findings"]] == [
        ("runtime-compiler", "error"),
        ("library-load", "error"),
    ]


@pytest.mark.parametrize(
    ("error", "name"),
    [(STATUS, "CUDNN_STATUS_EXECUTION_FAILED"), (FAULT, "CUDA_ERROR_ILLEGAL_ADDRESS")],
)
@pytest.mark.parametrize(("calls_before", "suspect"), [(0, 4), (1, 2), (2, 3), (3, 4)])
def test_error_is_a_suspected_failure_of_the_call_before_it(error, name, calls_before, suspect):
    text = CREATED + scale() * calls_before + error + scale() * (3 - calls_before)
    assert failures(read(text)) == [(name, "suspected", suspect)]
    assert "NO FAILURE" not in run("summary", "-", stdin=text).stdout


@pytest.mark.parametrize("console", ["a.txt", "z.txt"])
def test_console_in_a_file_of_its_own(tmp_path, console):
    (tmp_path / "cudnn.log").write_text(CREATED + scale() * 2)
    (tmp_path / console).write_text("Epoch 1\n" + FAULT)
    result = summary(tmp_path)
    assert failures(result) == [("CUDA_ERROR_ILLEGAL_ADDRESS", "suspected", 3)]
    [evidence] = result["failures"][0]["evidence"]
    assert (evidence["file"], evidence["line"], result["damage"]) == (
        str(tmp_path / console),
        2,
        [],
    )


def test_logged_failure_is_not_repeated_from_the_console():
    text = scale() + status("cudnnGetErrorString", "EXECUTION_FAILED") + STATUS
    assert failures(read(text)) == [("CUDNN_STATUS_EXECUTION_FAILED", "shown", 1)]


def test_cause_that_the_program_got_past_is_not_under_no_failure():
    text = CREATED + "torch.OutOfMemoryError: CUDA out of memory.\n" + scale()
    assert read(text)["failures"] == []
    assert run("summary", "-", stdin=text).stdout.startswith("UNCLEAR")


def test_error_with_cudnn_switched_off_is_no_evidence():
    result = read(STATUS + f"With {OFF}I get this instead:\n" + FAULT)
    assert rules(result) == ["usual-causes", "cudnn-switched-off"]
    result = read(CREATED + scale() + OFF + FAULT)
    assert (result["failures"], rules(result)) == ([], ["cudnn-switched-off"])


@pytest.mark.parametrize(
    "between",
    [
        "# " + OFF,
        "Setting torch.backends.cudnn.enabled=False fixes it. The error was:\n",
        OFF + OFF.replace("False", "True"),
        OFF + STATUS,
        OFF + scale() * 2,
    ],
    ids=["comment", "work-around", "on again", "status", "logged call"],
)
def test_cudnn_that_is_not_off(between):
    assert "earlier-cuda-error" in rules(read(between + FAULT))


@pytest.mark.parametrize("target", ["html", "dot", "trace", "csv"])
def test_error_of_no_call_does_not_upset_the_exports(target):
    done = run("export", "--to", target, "-", stdin=scale() + "No algorithm worked!\n")
    assert done.returncode == 0 and "cale" in done.stdout
