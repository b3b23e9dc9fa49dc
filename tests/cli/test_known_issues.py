"""Real logs, edited into and out of the conditions of each reported bug."""

import gzip
import re

import pytest

from recorded import digest, returned, with_facts
from support import CORPUS, DATA, ROOT, run, summary, unpack

FAULT = "torch.AcceleratorError: CUDA error: an illegal memory access was encountered\n"
LOW_SCORES, MASK = "../real/attention_low_scores", "../real/attention_mask_type"


def path_of(name):
    return CORPUS / name if name.endswith(".zst") else next((CORPUS / name).glob("*.zst"))


def edited(name, version=91900, *replacements):
    log = unpack(path_of(name)).decode().replace("(v91900", f"(v{version}")
    for old, new in replacements:
        log, count = re.subn(old, new, log)
        assert count > 0, old
    return log


def resized(old, new):
    return rf"(?<=[\[,]){old}(?=[\],])", str(new)


def on_gpu(capability):
    return "(deviceVer: type=int; val=)900", rf"\g<1>{capability}"


def known(log):
    found = [
        entry for entry in summary("-", stdin=log)["findings"] if entry["rule"] == "known-issue"
    ]
    return found[0] if found else {"message": "", "severity": None}


@pytest.mark.parametrize(
    ("version", "replacements", "matches"),
    [
        (91900, [], True),
        (92500, [], True),
        (92600, [], False),
        (91400, [], True),
        (91300, [], False),
        (91900, [resized(704, 768)], False),
        (91900, [on_gpu(800)], False),
    ],
)
def test_match_needs_the_version_the_gpu_and_the_shape(version, replacements, matches):
    finding = known(edited(LOW_SCORES, version, *replacements))
    assert ("196678" in finding["message"], finding["severity"]) == (
        (True, "warning") if matches else (False, None)
    )


def test_large_3d_convolution_on_engine_23():
    log = gzip.decompress((DATA / "conv3d_large-v91400.log.gz").read_bytes()).decode()
    finding = known(log)
    assert "163539" in finding["message"] and "9.15.0 or later" in finding["advice"]
    assert known(re.sub(*resized(124, 72), log))["severity"] is None
    assert known(log.replace("(v91400", "(v91500"))["severity"] is None


@pytest.mark.parametrize(
    ("name", "bad", "good", "replacements", "words"),
    [
        ("graphs/sdpa_forward.log.zst", 91001, 91002, [], "half or bfloat16 has bugs"),
        ("graphs/sdpa_fp8_fprop.log.zst", 91000, 91001, [], "FP8 has bugs"),
        ("../real/batch_norm_misaligned", 7401, 7402, [], "N*H*W"),
        (
            "h200/fused_conv-legacy.log.zst",
            7301,
            7402,
            [(r"IMPLICIT_PRECOMP_GEMM \(1\)", "FFT (4)")],
            "ReLU",
        ),
    ],
)
def test_bug_ends_with_the_version_that_fixes_it(name, bad, good, replacements, words):
    assert words in known(edited(name, bad, *replacements))["message"]
    assert known(edited(name, good, *replacements))["severity"] is None


STRIDED, DILATED = ((rf'"{name}":\[1,1\]', f'"{name}":[2,2]') for name in ("stride", "dilation"))
ENGINE_15 = r'(engine_id: type=int; val=|"engineId":)10\b', r"\g<1>15"
PERSISTENT = r"_SMALL_H \(3\)", " (1)"


@pytest.mark.parametrize(
    ("name", "bad", "good", "conditions", "words"),
    [
        ("graphs/dgrad_drelu_dbnweight", 8906, 8907, [STRIDED, DILATED], "stride and a dilation"),
        ("h200/fused_conv", 8901, 8902, [ENGINE_15, on_gpu(610)], "engine 15"),
        ("h200/lstm", 7501, 7600, [PERSISTENT], "PERSIST_STATIC"),
    ],
)
def test_bug_of_the_release_notes_needs_each_condition(name, bad, good, conditions, words):
    name += ".log.zst"
    assert words in known(edited(name, bad, *conditions))["message"]
    assert known(edited(name, good, *conditions))["severity"] is None
    for left_out in conditions:
        others = [condition for condition in conditions if condition != left_out]
        assert known(edited(name, bad, *others))["severity"] is None


def test_common_shape_needs_the_fault_and_then_is_its_cause():
    log = edited(LOW_SCORES, 91400, resized(704, 700))
    assert known(log)["severity"] is None
    first, second = summary("-", stdin=log + FAULT)["findings"][:2]
    assert (first["rule"], first["severity"], second["follows_from"]) == (
        "known-issue",
        "error",
        "known-issue",
    )
    assert known(edited(LOW_SCORES, 91501, resized(704, 700)) + FAULT)["severity"] is None


@pytest.mark.parametrize(
    ("version", "keys", "matches"), [(91400, 700, True), (91400, 768, False), (91900, 700, False)]
)
def test_nan_with_a_partial_tile_matches_only_the_older_versions(version, keys, matches):
    log = edited(LOW_SCORES, version, resized(704, keys)) + "loss: nan\n"
    assert ("issues/160" in known(log)["message"]) == matches


@pytest.mark.parametrize(
    ("console", "matches"), [("", False), ("loss: nan\n", True), ("using nanoGPT\n", False)]
)
def test_mask_of_pytorch_needs_a_sign_of_nan(console, matches):
    assert ("191612" in known(edited(MASK) + console)["message"]) == matches


def test_nan_that_a_recording_traces_to_the_call_makes_the_match_a_cause():
    def facts_of(call):
        if call["function"] != "cudnnBackendExecute":
            return None
        nans = 45056 * (call["call"] == 2803)
        return returned() + digest("0", "before") + digest("11", "after", nans=nans)

    log = with_facts(path_of(LOW_SCORES), facts_of)
    assert (known(log)["severity"], known(log)["certainty"]) == ("error", "shown")
    assert "NO FAILURE" not in run("summary", "-", stdin=log).stdout


def test_every_source_is_in_the_manual():
    table = (ROOT / "analysis/findings/known_issue_table.c").read_text()
    manual = (ROOT / "docs/findings.md").read_text()
    sources = re.findall(r'\.source = \w+\s+"([^"]+)"', table)
    assert len(sources) >= 9 and [source for source in sources if source not in manual] == []
