"""What the commands do with saved values, as far as that needs no GPU."""

import json
import shutil
import struct
import subprocess

import numpy as np
import pytest
from legacy_calls import Block, Scalar, field_lines

import logs
import recorded
from exported import compile_program, export_program, needs_headers
from saved import INDEX, VALUES, digests, entries, integers, packed, recording, safetensors
from support import BUILD, CORPUS, DATA, messages, plan, run

X = np.linspace(-2, 2, 40, dtype=np.float32).reshape(4, 10, 1, 1)
BUFFER = np.zeros(1)
PAGED = CORPUS / "graphs/sdpa_forward_paged_caches_decode_and_prefill.log.zst"


def call(function, **arguments):
    lines = [logs.HANDLE]
    for number, item in enumerate(arguments.items()):
        lines += field_lines(*item, 0x7F0000000000 + (number << 24))
    return logs.record(function, *lines)


SOFTMAX = call(
    "cudnnSoftmaxForward",
    **{"algorithm": 1, "mode": 0, "alpha": Scalar(1), "srcDesc": X.shape, "srcData": BUFFER},
    **{"beta": Scalar(0), "destDesc": X.shape, "destData": BUFFER},
)


def ctc(on_device):
    lengths = {"labelLengths": [2, 1], "inputLengths": [5, 5]}
    return call(
        "cudnnCTCLossInternal",
        **{"probsDesc": (5, 2, 4), "probs": BUFFER, "labels": BUFFER},
        **({name: BUFFER for name in lengths} if on_device else lengths),
        **{"maxLabelLength": 2, "costs": BUFFER, "gradientsDesc": (5, 2, 4), "gradients": BUFFER},
        **{"algo": 0, "ctcLossDesc": Block("CTCLoss", compType=0, normMode=1, gradMode=0)},
        **{"workspace": None, "workSpaceSizeInBytes": 0},
    )


def softmax(x):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x.astype(float) - x.max(1, keepdims=True))
        return (powers / powers.sum(1, keepdims=True)).astype(np.float32)


def changed(array, where, value=np.nan):
    array = array.copy()
    array[where] = value
    return array


Y = softmax(X)
UNWRITTEN = np.array([0xFFFFFFFF], np.uint32).view(np.float32)[0]


@pytest.fixture
def send(tmp_path):
    """Makes the recording of a log's text."""

    def go(text, arrays, *words, **options):
        (tmp_path / "plain.log").write_text(text)
        return recording(tmp_path / "sent", tmp_path / "plain.log", arrays, *words, **options)

    return go


@pytest.fixture
def sent(send):
    return send(SOFTMAX, entries({"srcData": X}, {"destData": changed(Y, 1)}))


def judge(log, here, *options):
    (log.parent / "here.safetensors").write_bytes(safetensors(entries(after=here)))
    command = [BUILD / "tests/judge_saved", log, "here.safetensors", *options]
    text = subprocess.check_output(command, text=True)
    return text if options else json.loads(text)


NAN_X, MASKED, ALL_MASKED = changed(X, (1, 3)), changed(X, (1, 3), -np.inf), changed(X, 1, -np.inf)
JUDGEMENTS = {
    # The input, the sender's result, the result here, the verdict, and who is blamed.
    "both are right": (X, Y, Y, "ok", None),
    "rounding differs": (X, np.nextafter(Y, 1), Y, "ok", None),
    "the same NaN": (X, changed(Y, 1), changed(Y, 1), "reproduced", "cudnn"),
    "NaN elsewhere": (X, changed(Y, 1), changed(Y, 2), "failed", "cudnn"),
    "many more NaN": (X, changed(Y, 1), changed(Y, slice(2)), "failed", "cudnn"),
    "NaN only there": (X, changed(Y, 1), Y, "not_reproduced", "cudnn"),
    "NaN only here": (X, Y, changed(Y, 1), "failed", "cudnn"),
    "nothing is written here": (X, Y, changed(Y, 1, UNWRITTEN), "failed", "cudnn"),
    "NaN there, wrong here": (X, changed(Y, 1), changed(Y, 1, 7), "failed", "cudnn"),
    "the same wrong number": (X, changed(Y, 1, 7), changed(Y, 1, 7), "reproduced", "cudnn"),
    "wrong elsewhere": (X, changed(Y, 1, 7), changed(Y, 2, 7), "failed", "cudnn"),
    "wrong only there": (X, changed(Y, 1, 7), Y, "not_reproduced", "cudnn"),
    "NaN comes in": (NAN_X, softmax(NAN_X), softmax(NAN_X), "reproduced", "inputs"),
    "a mask is no excuse": (MASKED, *[changed(softmax(MASKED), 1)] * 2, "reproduced", "cudnn"),
    "a row is all masked": (ALL_MASKED, *[softmax(ALL_MASKED)] * 2, "reproduced", "inputs"),
}


@pytest.mark.parametrize("case", JUDGEMENTS)
def test_the_verdict_and_the_blame(send, case):
    x, theirs, ours, verdict, blame = JUDGEMENTS[case]
    log = send(SOFTMAX, entries({"srcData": x}, {"destData": theirs}))
    result = judge(log, {"destData": ours})
    blames = [each["blame"] for each in result["results"]]
    assert (result["verdict"], blames) == (verdict, [blame] if blame else [])


def test_the_text_names_the_output_the_place_and_the_culprit(sent):
    text = judge(sent, {"destData": changed(Y, 1)}, "--text")
    assert "as it did for the sender: destData has 10 NaN, the first at [1,0,0,0]" in text
    assert "BLAME      cuDNN: from the same inputs the reference computes" in text
    assert f"it gets the sender's inputs from {VALUES}" in text


@pytest.mark.parametrize(("nans", "verdict"), [(10, "reproduced"), (9, "failed"), (0, "failed")])
def test_a_call_that_was_saved_before_it_ran_is_compared_by_its_digests(send, nans, verdict):
    lines = recorded.digest("destData", "after", nans=nans)
    log = send(SOFTMAX, entries({"srcData": X}), lines=lines)
    assert judge(log, {"destData": changed(Y, 1)})["verdict"] == verdict


@pytest.mark.parametrize(("x", "verdict"), [(X, "failed"), (NAN_X, "ok")])
def test_nothing_is_reproduced_if_the_senders_result_is_not_known(send, x, verdict):
    log = send(SOFTMAX, entries({"srcData": x}))
    assert judge(log, {"destData": changed(Y, 1)})["verdict"] == verdict


def test_a_nan_that_was_made_decides_before_one_that_was_passed_on(tmp_path):
    text = ""
    for name, x in (("values-a.safetensors", NAN_X), ("values-b.safetensors", X)):
        arrays = entries({"srcData": x}, {"destData": changed(Y, 1)})
        (tmp_path / name).write_bytes(safetensors(arrays))
        text += SOFTMAX + recorded.facts(
            *recorded.returned(), *digests(arrays), *recorded.values_file(name)
        )
    (tmp_path / "cudnn.log").write_text(text)
    result = judge(tmp_path / "cudnn.log", {"destData": changed(Y, 1)})
    assert [each["blame"] for each in result["results"]] == ["inputs", "cudnn"]
    assert result["blame"] == "cudnn"
    assert plan("--unique", tmp_path / "cudnn.log")["operations"][0]["count"] == 2
    assert len(plan("--unique", tmp_path / "cudnn.log")["saved_values"]) == 2


def test_a_nan_that_is_passed_on_is_not_the_verdict_if_its_source_was_not_saved(send):
    arrays = entries({"srcData": NAN_X}, {"destData": softmax(NAN_X)})
    log = send(SOFTMAX, arrays)
    source = digests(entries({"srcData": X}, {"destData": NAN_X}))
    log.write_text((SOFTMAX + recorded.facts(*recorded.returned(), *source)) * 2 + log.read_text())
    result = judge(log, {"destData": softmax(NAN_X)})
    assert (result["verdict"], result.get("blame")) == ("incomplete", None)
    assert [each["outcome"] for each in result["results"]] == ["skipped", "reproduced"]


def test_a_nan_whose_values_are_missing_leaves_the_replay_incomplete(sent):
    (sent.parent / VALUES).unlink()
    result = judge(sent, {})
    assert result["verdict"] == "incomplete"
    assert f"{VALUES} is not beside the log" in messages(result["skipped"])
    assert "synthetic values" in messages(plan(sent)["assumed"])
    (sent.parent / VALUES).write_bytes(safetensors(entries(after={"destData": Y})))
    assert "lacks its input srcData" in messages(judge(sent, {})["skipped"])


@pytest.mark.parametrize("option", [["--fill", "normal"], ["--seed", "1"], ["--scale", "2"]])
def test_data_that_the_user_chooses_replaces_the_senders(sent, option):
    assert "saved_values" in plan(sent) and "saved_values" not in plan(*option, sent)


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_values_are_found_in_an_archive(sent, tmp_path, form):
    archive = shutil.make_archive(tmp_path / "ticket", form, tmp_path, "sent")
    shutil.rmtree(sent.parent)
    assert VALUES in messages(plan(archive)["saved_values"])


def test_only_a_damaged_index_file_that_is_needed_is_an_error_in_an_archive(send, tmp_path):
    log = send(ctc(True), integers(**LABELS), INDEX)
    (log.parent / "index-0.safetensors").write_text("damaged")
    result = plan(shutil.make_archive(tmp_path / "ticket", "gztar", log.parent))
    assert "labels" in messages(result["saved_values"])
    (log.parent / INDEX).write_text("damaged")
    done = run("replay", shutil.make_archive(tmp_path / "ticket", "gztar", log.parent))
    assert done.returncode == 2 and f"{INDEX} cannot be read" in done.stderr


def entry(shape=(40,), span=(0, 160), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": span}


WHOLE = safetensors(entries({"srcData": X}))
DAMAGE = {
    "too short": b"",
    "is cut": WHOLE[:-1],
    "more bytes than its header": WHOLE + b"\0",
    "no safetensors file": b"version https://git-lfs.github.com/spec/v1\n",
    "no JSON object": struct.pack("<Q", 2) + b"{]",
    "no known dtype": packed({"a": entry(dtype="F7")}),
    "shape cannot be read": packed({"a": entry(shape=[2**52, 2**52])}),
    "data_offsets cannot be read": packed({"a": entry(span=[-160, 0])}),
    "its shape needs 160": packed({"a": entry(span=[0, 8])}, bytes(8)),
    "overlaps another": packed({"a": entry(), "b": entry()}, bytes(160)),
    "has a gap": packed({"a": entry(span=[8, 168])}, bytes(168)),
    "is too large": packed({"a": entry([2**40], [0, 2**42])}),
    "more entries than the limit": packed({str(n): entry([0], [0, 0]) for n in range(5000)}),
    "srcData has 40 bytes, and the call's has 160": safetensors(entries({"srcData": X[0]})),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_file_gets_a_clear_error(sent, tmp_path, message):
    (sent.parent / VALUES).write_bytes(DAMAGE[message])
    for words in (["replay"], ["reduce", "-o"], ["export", "--to", "c", "-o"]):
        done = run(*words, *([tmp_path / "out"] if len(words) > 1 else []), sent)
        assert (done.returncode, done.stdout) == (2, "")
        assert VALUES in done.stderr and message in done.stderr
        assert not (tmp_path / "out").exists()
    assert run("summary", sent).returncode != 2


@pytest.mark.parametrize(
    "name", ["../a.safetensors", "/a.safetensors", "plain.log", "a*/.safetensors"]
)
def test_a_log_cannot_name_a_file_elsewhere(sent, tmp_path, name):
    (tmp_path / "a.safetensors").write_bytes(WHOLE)
    sent.write_text(SOFTMAX + recorded.facts(*recorded.returned(), *recorded.values_file(name)))
    done = run("replay", "--dry-run", sent)
    assert done.returncode == 2 and "not the plain name" in done.stderr


LABELS = {"labels": [3, 1, 2], "labelLengths": [2, 1], "inputLengths": [5, 5]}


@pytest.mark.parametrize("on_device", [False, True])
def test_saved_labels_replace_those_that_were_made_up(send, tmp_path, on_device):
    log = send(ctc(on_device), integers(**LABELS), INDEX)
    assert "made up" in messages(plan(tmp_path / "plain.log")["assumed"])
    result = plan(log)
    assert result["assumed"] == []
    assert messages(result["saved_values"]).endswith("labels, labelLengths, inputLengths")
    assert "{3, 1, 2" in export_program(tmp_path, log).read_text()
    assert not (tmp_path / INDEX).exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [3, 4, 2]}, "item 1 of labels is 4, and has to be from 0 to 3"),
        ({"labels": [-(2**31), 1, 2]}, "item 0 of labels is -2147483648"),
        ({"inputLengths": [5, 6]}, "item 1 of inputLengths is 6, and has to be from 0 to 5"),
    ],
)
def test_labels_out_of_range_are_named(send, change, message):
    log = send(ctc(True), integers(**LABELS | change), INDEX)
    assert message in messages(plan(log)["saved_values"])


def test_lengths_that_contradict_the_log_are_refused(send):
    done = run("replay", send(ctc(False), integers(**LABELS | {"labelLengths": [1, 2]}), INDEX))
    assert done.returncode == 2 and "labelLengths are not those in the log" in done.stderr


def test_the_result_of_a_pointwise_operation_is_no_input(send):
    sizes = dict.fromkeys(["Q", "K", "V", "O", "dO"], 3072) | {"bias": 1152, "stats": 96}
    arrays = entries({name: np.zeros(size, np.uint8) for name, size in sizes.items()})
    log = send(run("dump", "--raw", DATA / "attention_backward.log.zst").stdout, arrays)
    assert "it gets the sender's inputs" in messages(plan(log)["saved_values"])


@pytest.fixture(scope="module")
def paged():
    return run("dump", "--raw", "--calls", "1734", PAGED).stdout


def paged_index(length=9, page=0):
    table = np.full((8, 32768), -1)
    table[:, :9] = 0
    table[2, 8] = page
    arrays = {"seq_len_q": [3] * 8, "seq_len_kv": [9] * 7 + [length]}
    return integers(**arrays, page_table_K=table, offsets_Q=np.arange(9) * 3 * 1024)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, None),
        ({"length": 40000}, "item 7 of seq_len_kv is 40000, and has to be from 0 to 32768"),
        ({"page": 262144}, "item 65544 of page_table_K is 262144"),
    ],
)
def test_only_the_pages_that_a_sequence_uses_have_to_exist(send, paged, change, message):
    used, *faults = plan(send(paged, paged_index(**change), INDEX))["saved_values"]
    assert used["message"].endswith("seq_len_q, seq_len_kv, page_table_K, offsets_Q")
    assert message in messages(faults) if message else faults == []


def test_a_ragged_tensor_gets_room_for_its_saved_offsets(send, paged):
    usual = plan(send(paged, paged_index(), INDEX))["memory"]["largest_call"]
    far = paged_index() | integers(offsets_Q=np.arange(9) << 22)
    assert plan(send(paged, far, INDEX))["memory"]["largest_call"] == usual + (56 << 20)


@needs_headers
def test_an_exported_program_gets_a_copy_of_the_values(sent, tmp_path):
    source = export_program(tmp_path, sent)
    assert (tmp_path / VALUES).read_bytes() == (sent.parent / VALUES).read_bytes()
    assert "the sender's had 10" in source.read_text()
    compile_program(source)
    assert "copy that file beside it" in run("export", "--to", "c", sent).stderr


@needs_headers
def test_an_exported_program_holds_the_index_data(send, paged, tmp_path):
    arrays = integers(seq_len_q=[3] * 8, seq_len_kv=[9] * 7 + [11])
    source = export_program(tmp_path, send(paged, arrays, INDEX))
    assert "upload(seq_len_kv, (int32_t[]){9, 9, 9, 9, 9, 9, 9, 11}, 32);" in source.read_text()
    compile_program(source)


def test_a_copy_never_replaces_another_file(sent, tmp_path):
    (tmp_path / VALUES).write_text("another ticket's")
    done = run("export", "--to", "c", "-o", tmp_path / "repro.c", sent)
    assert done.returncode == 2 and "another file has that name" in done.stderr
    assert (tmp_path / VALUES).read_text() == "another ticket's"
    assert not (tmp_path / "repro.c").exists()
    assert run("export", "--to", "c", "-o", sent.parent / "repro.c", sent).returncode == 0
