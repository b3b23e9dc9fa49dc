"""What the page for a ticket holds."""

import re
import subprocess

import pytest

import pages
from logs import scale, traceback
from support import BUILD, CORPUS, DATA, REAL, SAMPLES, corpus_logs, run

WRONG_SHAPE = SAMPLES / "wrong_shape.log"


def page_of(*words, **options):
    done = run("export", "--to", "html", *words, **options)
    assert done.returncode == 0, done.stderr
    return pages.parse(done.stdout)


def titles(page):
    return [call.all("h2")[0].text for call in page.all(".call")]


def boxes(page, kind):
    return [box.all("title")[0].text for box in page.all(".drawing")[0].all("." + kind)]


def lines_of(page):
    return [f"{line.all('b')[0].text:11}{line.all('span')[0].text}" for line in page.all(".line")]


def test_failing_call_is_there_whole():
    page = page_of(WRONG_SHAPE)
    assert titles(page) == ["The failing call: cudnnConvolutionForward (call 16, line 131)"]
    (call,) = page.all(".call")
    assert "open" in call.attributes
    reasons = re.findall("Reason: (.*)", WRONG_SHAPE.read_text())
    assert len(reasons) == 8 and call.column("reason") == reasons
    arguments = {row["argument"].text: row["value"].text for row in call.table("argument")}
    assert "dimA: [8,64,56,56]\nstrideA: [200704,1,3584,64]" in arguments["xDesc"]
    assert arguments["algo"] == "CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM"
    buffers = [[cell.text for cell in row.values()] for row in call.table("address")]
    assert ["wData", "read", "73,728", "0x7fb561000000"] in buffers
    logged = WRONG_SHAPE.read_text().splitlines()[130:192]
    assert "\n".join(logged) in call.all(".raw")[0].text


def test_legacy_call_is_drawn_between_its_tensors():
    page = page_of(WRONG_SHAPE)
    assert boxes(page, "input") == ["xData\n8x64x56x56 half", "wData\n64x64x3x3 half"]
    assert boxes(page, "operation") == ["cudnnConvolutionForward"]
    assert boxes(page, "output") == ["yData\n8x64x56x56 half"]


def test_drawing_of_attention():
    page = page_of(REAL / "attention_batch_65536")
    names = {
        kind: sorted(box.split("\n")[0] for box in boxes(page, kind))
        for kind in ("input", "operation", "output")
    }
    assert names["input"] == ["K", "Q", "V", "bias", "scale = 0.353553"]
    assert names["output"] == ["O"]
    assert names["operation"].count("matmul") == 2
    assert {"reduction (max)", "reduction (add)", "exp"} < set(names["operation"])
    # Seven operations have two inputs and four have one. Two tensors come out.
    assert len(names["operation"]) == 11 and len(page.all(".arrow")) == 7 * 2 + 4 + 2


@pytest.mark.parametrize("name", corpus_logs("graphs"))
def test_every_graph_is_drawn_with_all_its_buffers(name):
    page = page_of(CORPUS / name)
    drawn = {box.split("\n")[0] for box in boxes(page, "box")}
    assert set(page.column("buffer")) <= drawn


def test_later_failures_are_folded_and_only_four_calls_are_shown():
    failing = [
        scale((2, size, 8, 8)) + traceback("cudnnScaleTensor", "BAD_PARAM", f"reason {size}")
        for size in range(1, 7)
    ]
    page = page_of("-", stdin="".join(failing))
    calls = page.all(".call")
    assert [call.column("reason") for call in calls] == [[f"reason {n}"] for n in range(1, 5)]
    assert ["open" in call.attributes for call in calls] == [True, False, False, False]


def test_healthy_log_shows_its_last_computing_call_folded():
    page = page_of("-", stdin=scale((2, 4, 8, 8)) + scale((2, 5, 8, 8)))
    (call,) = page.all(".call")
    assert titles(page)[0].startswith("The last computing call") and "open" not in call.attributes
    assert boxes(page, "output") == ["srcDestData\n2x5x8x8 float"]


@pytest.mark.parametrize(
    ("log", "title"),
    [
        ("recording-format2", "The first call that wrote NaN: cudnnTransformTensor (call 10,"),
        ("frontend/refused-1.35-be.log.zst", "The call that [no-engine] names: cudnnBackendGet"),
        ("conv3d_large-v91400.log.gz", "The call that [known-issue] names: cudnnBackendExecute"),
    ],
)
def test_call_that_did_not_fail_is_shown_if_the_summary_names_it(log, title):
    page = page_of(DATA / log)
    assert titles(page)[0].startswith(title)
    assert "I! CuDNN" in page.all(".raw")[0].text


def test_selected_call_keeps_its_record():
    page = page_of("--last", 1, SAMPLES / "convolution_graph.log")
    assert "function cudnnBackendExecute() called" in page.all(".raw")[0].text
    version = run("--version").stdout.splitlines()[0]
    assert page.all(".origin")[0].text == f"Written by {version}: export --to html --last 1"


def test_call_from_a_message_is_not_passed_off_as_logged():
    (call,) = page_of(DATA / "messages/onnxruntime-convolution.txt").all(".call")
    assert "rebuilt from ONNX Runtime's message" in call.text and "are assumed" in call.text
    assert boxes(call, "operation") == ["convolution_forward"] and not call.all(".raw")


def test_message_that_describes_no_call_gets_a_page_but_no_replay():
    message = DATA / "messages/sublibrary.txt"
    assert "[library-load" in page_of(message).paragraph("CAUSE")
    done = run("replay", "--dry-run", "--html", message)
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize(
    "log",
    [
        CORPUS / "failures/tensor_too_large.log",
        CORPUS / "failures/sticky_error-legacy.log",
        DATA / "frontend/refused-1.35-fe.log.zst",
    ],
)
def test_page_says_all_that_the_summary_says(log):
    text = run("summary", log).stdout
    # The operations are a table on the page.
    text = re.sub(r"^(RAN|DESCRIBED|TRIED) .*\n( .*\n)*", "", text, flags=re.M)
    assert lines_of(page_of(log)) == text.splitlines()


def test_table_of_ranks():
    ranks = page_of(DATA / "jobs/subfolders").table("rank")
    assert [(row["rank"].text, row["process"].text) for row in ranks[:2]] == [
        ("0", "645"),
        ("1", "789"),
    ]


def test_very_long_record_is_cut_and_the_page_says_so():
    reasons = ("x" * 4000 + "\ne!         Error: CUDNN_STATUS_BAD_PARAM; Reason: ") * 150 + "last"
    log = scale() + traceback("cudnnScaleTensor", "BAD_PARAM", reasons) * 2
    (call,) = page_of("-", stdin=log).all(".call")
    assert len(call.all(".raw")[0].text) <= 1 << 20 and "KiB more are left out" in call.text


@pytest.mark.parametrize(
    "log",
    [WRONG_SHAPE, CORPUS / "h100/operations-919.log.zst", DATA / "sticky_error-level2-console.log"],
    ids=lambda path: path.name,
)
def test_page_of_a_dry_run_opens_with_what_the_text_says(log):
    text, page = run("replay", "--dry-run", log), run("replay", "--dry-run", "--html", log)
    expected = text.stdout.replace(" (--all)", "").splitlines()
    shown = [line.replace(" (--all)", "") for line in lines_of(pages.parse(page.stdout))]
    assert page.returncode == text.returncode and shown[: len(expected)] == expected


def test_replay_writes_one_format():
    done = run("replay", "--dry-run", "--html", "--json", WRONG_SHAPE)
    assert done.returncode == 2 and "--json and --html" in done.stderr


def made_up_replay(folder, *libraries):
    """The outcome is described in tests/tools/made_up_replay.c."""
    log = folder / "cudnn.log"
    log.write_text(scale((2, 4, 8, 8)) * 6 + scale((2, 5, 8, 8)) + scale((2, 6, 8, 8)))
    text = subprocess.check_output([BUILD / "tests/made_up_replay", log, *libraries], text=True)
    return pages.parse(text)


def test_verdict_and_checks_of_a_replay(tmp_path):
    page = made_up_replay(tmp_path, "/opt/libcudnn.so.9")
    assert page.paragraph("VERDICT").startswith("failed")
    assert (
        page.column("result") == ["y differs from the reference at <b>[0,1]</b>"] + ["passed"] * 2
    )
    assert page.column("ratio") == ["80", "0.25", "0.25"]
    assert titles(page) == ["The call that fails in the replay: cudnnScaleTensor (call 1, line 1)"]


def test_bars_of_the_timings_are_weighted_by_the_counts(tmp_path):
    rows = made_up_replay(tmp_path, "libcudnn.so.9").table("share")
    assert [(row["share"].text, row["median"].text, row[""].bar()) for row in rows] == [
        ("54.5%", "10.0 us", 100),
        ("27.3%", "30.0 us", 50),
        ("18.2%", "20.0 us", 33.3),
    ]


def test_chart_of_a_sweep(tmp_path):
    failing, healthy, _ = made_up_replay(tmp_path, "libcudnn.so.9").all(".sweep")
    assert [(row["choice"].text, row[""].bar()) for row in healthy.table("workspace")] == [
        ("engine 4", 25),
        ("engine 1 (as logged)", 50),
        ("engine 2", 100),
    ]
    assert healthy.column("time") == ["20.0 us", "40.0 us", "~80.0 us"]
    assert healthy.column("knobs") == ["", "", "TILE_SIZE=3"]
    assert healthy.paragraph("WORKS").startswith("engine 4 is the fastest")
    assert healthy.column("reason") == ["NOT_SUPPORTED: no such layout"]
    assert not healthy.all(".bad")
    assert [row[""].bar() for row in failing.table("workspace")[1:]] == [20, 100]
    assert [row.text for row in failing.all(".bad")] == ["engine 1 (as logged)y is wrong"]


def test_table_of_libraries(tmp_path):
    page = made_up_replay(tmp_path, "/home/alice/old/libcudnn.so.9", "/usr/lib/libcudnn.so.9")
    assert page.column("verdict") == ["failed", "ok"]
    assert page.column("file") == ["[folder 1]/libcudnn.so.9", "[folder 2]/libcudnn.so.9"]
    assert "alice" not in page.text
