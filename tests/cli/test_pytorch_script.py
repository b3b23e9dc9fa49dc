"""What export --to pytorch writes, as text. tests/gpu runs the scripts."""

import ast
import builtins
import re

import numpy as np
import pytest
from legacy_calls import Block, Scalar, field_lines

import logs
import recorded
from exported import export_script
from saved import INDEX, VALUES, digests, entries, integers, recording, safetensors
from support import CORPUS, DATA, INPUTS, REAL, SAMPLES, corpus_logs, run

BUFFER = np.zeros(1)
NESTED = INPUTS / "models/nested_attention"


def export(*words, **options):
    if words and "function cudnn" in str(words[-1]):
        words, options = (*words[:-1], "-"), options | {"stdin": words[-1]}
    return run("export", "--to", "pytorch", *words, **options)


def check_python(text):
    """It has to compile, to fit its lines, and to define or import exactly what it uses."""
    nodes = list(ast.walk(ast.parse(text)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    offered = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    offered |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    assigned |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    assigned |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
    assert read - offered - assigned - {*dir(builtins), "__file__"} == set()
    assert offered - read == set()
    assert text.isascii() and max(map(len, text.splitlines())) <= 100
    return text


def script(*words, **options):
    done = export(*words, **options)
    assert done.returncode == 0, done.stderr
    return check_python(done.stdout)


def code_of(text):
    """Without comments and line breaks."""
    return ast.unparse(ast.parse(text))


def comments_of(text):
    return " ".join(re.findall(r"^ *# (.*)", text, re.M))


def refusal(*words):
    done = export(*words)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def call(function, arguments, shifts=None):
    lines = [logs.HANDLE]
    for number, (name, value) in enumerate(arguments.items()):
        address = 0x7F0000000000 + (number << 24) + (shifts or {}).get(name, 0)
        lines += field_lines(name, value, address)
    return logs.record(function, *lines)


def batch_norm(batch=2, alpha=1, shifts=None):
    shape = (batch, 4, 3, 3)
    arguments = {"mode": 1, "alpha": Scalar(alpha), "beta": Scalar(0)}
    arguments |= {"xDesc": shape, "xData": BUFFER, "yDesc": shape, "yData": BUFFER}
    arguments |= {"bnScaleBiasMeanVarDesc": (1, 4, 1, 1), "bnScaleData": BUFFER}
    arguments |= dict.fromkeys(["bnBiasData", "estimatedMean", "estimatedInvVariance"], BUFFER)
    return call("cudnnBatchNormalizationForwardInference", arguments | {"epsilon": 0.001}, shifts)


def convolution(output=(2, 8, 6, 6), beta=0, **changes):
    filters = Block("Filter", dataType=0, vect=0, nbDims=4, dimA=[8, 4, 3, 3], format=0)
    fields = {"mode": 1, "dataType": 0, "mathType": 0, "reorderType": 0, "arrayLength": 2}
    fields |= {"padA": [0, 0], "strideA": [1, 1], "dilationA": [1, 1], "groupCount": 1}
    arguments = {"alpha": Scalar(1), "xDesc": (2, 4, 8, 8), "xData": BUFFER}
    arguments |= {"wDesc": filters, "wData": BUFFER}
    arguments |= {"convDesc": Block("Convolution", **fields | changes), "algo": 0}
    arguments |= {"workSpace": None, "workSpaceSizeInBytes": 0, "beta": Scalar(beta)}
    return call("cudnnConvolutionForward", arguments | {"yDesc": output, "yData": BUFFER})


def failure(reason="why"):
    return logs.traceback("cudnnBatchNormalizationForwardInference", "NOT_SUPPORTED", reason)


@pytest.mark.parametrize(
    "log",
    [
        *sorted(DATA.glob("*.log*")),
        *sorted(CORPUS.glob("versions/*-legacy-fakehandle*")),
        CORPUS / "versions/v91900-legacy-nogpu.log.zst",
        REAL / "batch_norm_misaligned",
        *sorted(DATA.glob("limits/*")),
        *sorted(DATA.glob("messages/*")),
        *(CORPUS / name for name in corpus_logs("h100", "h200", "failures", "graphs", "reported")),
    ],
    ids=lambda log: f"{log.parent.name}/{log.name}",
)
def test_a_log_gives_a_sound_script_or_a_reason(log):
    done = export("--all", log)
    if done.returncode == 0:
        assert "cudnn" in code_of(check_python(done.stdout)) or "torch.nn." in done.stdout
    else:
        assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("cudnnlog: ")


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        (
            "attention_batch_65536",
            [".view(65536, 1, 2, 8)", "_cudnn_attention", "SDPBackend.MATH", "scale=0.35355338"],
        ),
        (
            "batch_norm_misaligned",
            ["(3, 32, 15, 15), (7200, 1, 480, 32)", "(1, 0))[1:]", "*inputs, True, 0.1, 0.001"],
        ),
        ("batch_norm_batch_70000", [".view(70000, 1, 2, 1)", "*inputs, False, 0.0, 0.001"]),
        ("lstm_65536_steps", ["LSTM(4, 128, 3, dtype=torch.float)", ".view(65536, 2, 4)"]),
        ("conv3d_large", ["torch.cudnn_convolution(", ".split(2 ** 24)", "x.narrow(2, "]),
    ],
)
def test_a_reported_failure_gives_a_short_script_of_its_call(name, parts):
    text = script(REAL / name)
    assert [part for part in parts if part not in code_of(text)] == []
    assert len(re.findall(r"^ *[^# \n]", text, re.M)) <= 42
    assert "PyTorch cannot pin the engine" in comments_of(text)


def test_a_healthy_log_gives_each_operation_once():
    done = export(CORPUS / "h100/resnet18_fp32.log.zst")
    assert len(re.findall(r"^def call_", done.stdout, re.M)) == 42
    assert "left out" not in done.stderr and "no selected call failed" in done.stderr
    for name in ("lstm", "sdpa_causal"):  # the backward pass stands for the forward one too
        text = script(CORPUS / f"h200/{name}.log.zst")
        assert text.count("# Call") == 1 and "torch.autograd.grad(" in text


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("resnet18_fp32", "benchmark = False deterministic = False allow_tf32 = True"),
        ("resnet18_deterministic", "benchmark = False deterministic = True allow_tf32 = False"),
        ("resnet18_benchmark", "benchmark = True deterministic = True"),
        ("resnet18_benchmark-legacy", "benchmark = True deterministic = False"),
    ],
)
def test_backend_flags_follow_the_logged_choices(name, settings):
    text = script(CORPUS / f"h200/{name}.log.zst")
    assert " ".join(re.findall(r"^torch.backends.cudnn.(.*)", text, re.M)) == settings
    assert ("TORCH_CUDNN_V8_API_DISABLED" in text) == name.endswith("legacy")


def test_the_math_type_decides_on_tf32():
    assert "allow_tf32=True" in script(convolution())
    assert "allow_tf32=False" in script(convolution(mathType=3))


def test_a_declared_alignment_moves_the_tensor():
    assert "F.pad" not in script(DATA / "diff-alignment-a.log.zst")
    assert script(DATA / "diff-alignment-b.log.zst").count("(1, 0))[1:]") == 2


def test_a_call_that_differs_only_in_alignment_is_kept():
    log = batch_norm() + batch_norm(shifts={"xData": 512}) + batch_norm(shifts={"bnBiasData": 8})
    text = script(log)
    assert re.findall(r"^def (call_\d)", text, re.M) == ["call_1", "call_3"]
    assert "bias starts 8 bytes past a boundary" in text and "(2, 0))[2:]" in text


def test_only_the_failing_calls_are_made_unless_all_are_wanted():
    log = batch_norm(3) + batch_norm(2) + batch_norm(2) + failure()
    done = export(log)
    assert re.findall(r"# Call (\d)", done.stdout) == ["3"] and "--all adds" in done.stderr
    assert "It failed with CUDNN_STATUS_NOT_SUPPORTED: why." in comments_of(done.stdout)
    assert re.findall(r"# Call (\d)", script("--all", log)) == ["1", "3"]


@pytest.mark.parametrize(
    ("log", "operator"),
    [
        (REAL / "attention_batch_65536", "_scaled_dot_product_cudnn_attention"),
        (REAL / "conv3d_large", "torch.cudnn_convolution("),
    ],
    ids=["attention", "convolution"],
)
def test_a_graph_that_gets_no_engine_or_no_plan_becomes_its_operation(log, operator):
    text = run("dump", "--raw", log).stdout
    plan = re.search(r"Finalize\(\) called:\n.*CUDNN_BACKEND_EXECUTION_PLAN_DESC", text)
    before_plan = text[: text.rindex("I! CuDNN", 0, plan.start())]
    no_engine = script(before_plan)
    assert operator in no_engine and "no plan follows" in comments_of(no_engine)

    status = text.index("CUDNN_STATUS_SUCCESS (0);", plan.end())
    refused = text[status : text.index("\n\n", status) + 2]
    no_plan = script(text[:status] + refused.replace("SUCCESS (0)", "NOT_SUPPORTED (3000)"))
    assert code_of(no_plan).endswith(code_of(no_engine)[-500:]) and no_plan.count("# Call") == 1
    assert "failed with CUDNN_STATUS_NOT_SUPPORTED" in comments_of(no_plan)


def test_attention_from_the_frontends_log_is_that_of_cudnns_log():
    frontend, backend = (script(DATA / f"frontend/llama_train-{x}.log.zst") for x in ("fe", "be"))
    assert code_of(frontend) == code_of(backend) and "enable_gqa=True" in frontend
    assert "does not hold the scale" in frontend


def test_the_logged_tf32_override_is_set():
    log = re.sub(r"(i! Process=.*)\.\n", r"\1; NVIDIA_TF32_OVERRIDE=0.\n", convolution())
    assert 'os.environ["NVIDIA_TF32_OVERRIDE"] = "0"' in script(log)


def test_a_data_set_that_suits_no_call_is_mentioned():
    assert "low-scores suits none" in export("--fill", "low-scores", batch_norm()).stderr
    assert "suits none" not in export("--fill", "outliers", convolution()).stderr


def test_a_recorded_fault_is_a_failure():
    assert "ended in CUDA_ERROR_MISALIGNED" in comments_of(script(DATA / "recorded_fault.log"))


def test_calls_with_the_same_number_get_names_of_their_own(tmp_path):
    for batch in (2, 3):
        (tmp_path / f"{batch}.log").write_text(batch_norm(batch))
    assert re.findall(r"^(call_\w+)\(\)", script(tmp_path), re.M) == ["call_1", "call_1_2"]


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (logs.scale(), "PyTorch has no operator"),
        (batch_norm(alpha=2), "always passes 1 for alpha"),
        (batch_norm(shifts={"xData": 2}), "xData is not aligned to its own elements"),
        (convolution(beta=1), "0 for beta"),
        (convolution(mode=0), "never flips the filter"),
        (convolution(dataType=2), "another compute type"),
        (convolution((2, 8, 7, 6)), "its sizes do not fit each other"),
        (DATA / "messages/onnxruntime-convolution.txt", "cannot pad the two sides differently"),
        (CORPUS / "graphs/sdpa_fp8_bprop.log.zst", "cannot ask cuDNN for FP8"),
        (CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst", "a paged cache"),
        (DATA / "short_buffer.log", "xData is a null pointer"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 50 else "log",
)
def test_a_call_that_pytorch_cannot_make_is_named_and_not_replaced(log, reason):
    assert re.search(rf"call \d+ \(cudnn\w+\) is left out, because .*{reason}", refusal(log))


def test_a_healthy_call_never_stands_in_for_a_failing_one(tmp_path):
    log = batch_norm() + batch_norm(alpha=2) + failure()
    assert "none of the failing calls" in refusal("-o", tmp_path / "repro.py", log)
    assert list(tmp_path.iterdir()) == []
    text = script("--all", log)
    assert "Left out: call 2, which failed" in comments_of(text)
    assert "this script leaves out 1 call of the log" in code_of(text)


def test_a_log_with_too_many_calls_is_refused_unless_one_failed():
    log = "".join(batch_norm(batch) for batch in range(1, 1002))
    assert "at most 1,000 distinct calls" in refusal(log)
    assert script("--last", 1000, log).count("def call_") == 1000
    assert ".view(1001, 4, 3, 3)" in script(log + failure())


@pytest.mark.parametrize(
    "reason",
    [
        '""" + __import__("os").system("id") + """',
        "a\rimport os\x0cimport os\x0bimport os\u2028import os \\",
        "-*- coding: utf-7 -*- +AAo-import os",
        "x" * 300 + " import os",
    ],
    ids=["quotes", "line ends", "encoding", "long"],
)
def test_text_from_the_log_stays_text(reason):
    text = script(batch_norm() + failure(reason))
    assert code_of(text) == code_of(script(batch_norm() + failure()))
    assert "import" in comments_of(text) and "#" not in "".join(text.splitlines()[:2])


def test_the_data_options_change_the_data_alone():
    texts = [
        code_of(script(*words, batch_norm()))
        for words in ([], ["--seed", 1], ["--scale", 2], ["--fill", "normal"], ["--fill", "ones"])
    ]
    assert len(set(texts)) == len(texts)
    assert len({text[text.index("inputs = ") :] for text in texts}) == 1


def test_stress_data_is_chosen_by_fill_or_by_a_reduced_log():
    log = REAL / "attention_low_scores"
    text = script("--fill", "low-scores", log)
    assert "every attention score is near -120" in comments_of(text)
    assert "k = torch.where(torch.arange(64) == 0, -60.0, k)" in text
    reduced = (
        "Made by cudnnlog reduce: these calls fail on stress data that the sender need not have "
        "had. Replay them with --check --fill low-scores\n"
    ) + run("dump", "--raw", "--last", 1, log).stdout
    assert "== 0, -60.0, k)" in script(reduced)
    assert "== 0, -60.0, k)" not in script("--fill", "normal", reduced)


def saved_batch_norm(tmp_path, name=VALUES):
    before = {"xData": np.ones(72, np.float32)}
    parameters = ["bnScaleData", "bnBiasData", "estimatedMean", "estimatedInvVariance"]
    before |= dict.fromkeys(parameters, np.ones(4, np.float32))
    (tmp_path / "sent").mkdir()
    arrays = entries(before, {"yData": np.full(72, np.nan, np.float32)})
    (tmp_path / "sent" / name).write_bytes(safetensors(arrays))
    facts = recorded.facts(*recorded.returned(), *digests(arrays), *recorded.values_file(name))
    (tmp_path / "sent/cudnn.log").write_text(batch_norm(3) + batch_norm() + facts)
    return tmp_path / "sent/cudnn.log"


def test_saved_values_are_copied_beside_the_script(tmp_path):
    log = saved_batch_norm(tmp_path)
    text = check_python(export_script(tmp_path / "repro.py", log).read_text())
    assert (tmp_path / VALUES).read_bytes() == (log.parent / VALUES).read_bytes()
    assert f"Path(__file__).parent / '{VALUES}'" in code_of(text) and "numbers(" not in text
    assert 'saved["before/xData"]' in text and "It wrote NaN" in comments_of(text)
    assert "so copy that file beside it" in export(log).stderr
    assert "load_file" not in script("--fill", "normal", log)


def test_missing_values_are_mentioned(tmp_path):
    log = saved_batch_norm(tmp_path)
    (log.parent / VALUES).unlink()
    done = export(log)
    assert VALUES in done.stderr and VALUES in comments_of(done.stdout)
    assert "load_file" not in done.stdout


def test_the_name_of_a_file_of_values_cannot_bring_in_code(tmp_path):
    log = saved_batch_norm(tmp_path, 'values-"+exit()+".safetensors')
    assert "not the plain name" in refusal(log)


def test_saved_labels_are_written_as_they_are(tmp_path):
    labels = integers(labels=[-(2**31), 7, 99])
    sent = recording(tmp_path, REAL / "ctc_bad_labels", labels, INDEX)
    assert "labels = torch.tensor([-2147483648, 7, 99]" in script(sent)


def test_ragged_attention_takes_the_saved_lengths(tmp_path):
    def sent(name, starts):
        arrays = integers(seq_len_q=[100, 256, 7], seq_len_kv=[100, 256, 7])
        arrays |= integers(**{f"offsets_{each}": np.array(starts) * 256 for each in "QKVO"})
        return recording(tmp_path / name, NESTED, arrays, INDEX)

    text = script(sent("packed", [0, 100, 356, 363]))
    assert "q_lengths = [100, 256, 7]" in text and text.count(".view(363, 4, 64)") == 3
    assert "right after the one before it" in refusal(sent("apart", [0, 128, 384, 391]))


def test_a_ragged_backward_pass_is_made_only_at_the_length_that_pytorch_gives_it(tmp_path):
    log = DATA / "ragged_backward.log.zst"
    assert "q_starts, k_starts, 64, 64," in code_of(script(log))
    longer = run("dump", "--raw", log).stdout.replace("[2,4,64,", "[2,4,128,")
    assert "a ragged backward pass of this length" in refusal(longer)
    arrays = integers(seq_len_q=[100, 128], seq_len_kv=[100, 128])
    names = ("Q", "K", "V", "O", "dO", "dQ", "dK", "dV")
    arrays |= integers(**{f"offsets_{name}": [0, 100 * 256, 228 * 256] for name in names})
    arrays |= integers(offsets_stats=[0, 400, 912])
    sent = recording(tmp_path, log, arrays, INDEX)
    assert "q_starts, k_starts, 128, 128," in code_of(script(sent))


def test_tf32_is_allowed_the_error_of_its_factors_means():
    assert "x.double().square().mean().sqrt()" in script("--fill", "cancellation", convolution())


def test_options_of_the_c_program_are_refused():
    for words in (["--strict"], ["--free-memory", "1M"]):
        assert "are for --to c" in refusal(*words, SAMPLES / "convolution_graph.log")
