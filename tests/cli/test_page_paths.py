"""A page is passed on, so it names no folder of the sender's machine or the reader's."""

import json
import shutil

import pytest

import pages
from logs import scale, traceback
from support import DATA, SAMPLES, run


def shown(text):
    """How a reason of cuDNN's appears on the page."""
    log = scale() + traceback("cudnnScaleTensor", "BAD_PARAM", text)
    page = run("export", "--to", "html", "-", stdin=log).stdout
    assert "alice" not in page
    return pages.parse(page).column("reason")[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "cannot open /home/alice/lib/libnvrtc.so.12: no",
            "cannot open [folder 1]/libnvrtc.so.12: no",
        ),
        ('File "/home/alice/my work/train.py", line 3', 'File "[folder 1]/train.py", line 3'),
        ("in /data/alice.", "in [folder 1]."),
        ("in /data/alice.smith", "in [folder 1]"),
        ("in '/data/alice smith'", "in '[folder 1]'"),
        ("~/alice/train.py:12", "[folder 1]/train.py:12"),
        ("../alice/train.py", "[folder 1]/train.py"),
        ("alice/model/train.py", "[folder 1]/train.py"),
        ("PATH=/opt/alice/lib:/usr/lib:/opt/alice/lib/", "PATH=[folder 1]:[folder 2]:[folder 1]"),
        ("-I/home/alice/include", "[folder 1]"),
        (r"C:\Users\alice\cudnn64_9.dll was not found", "[folder 1]/cudnn64_9.dll was not found"),
        (r"C:\Program Files (x86)\alice b\x.dll is old", "[folder 1]/x.dll is old"),
        (r"\\server\alice\x.dll", "[folder 1]/x.dll"),
        (r'{"file":"C:\\Users\\alice\\x.py"}', '{"file":"[folder 1]/x.py"}'),
        ("s3://alice/run/1.log", "[folder 1]/1.log"),
        ("file:///home/alice/x.py", "[folder 1]/x.py"),
        ("/home/alice/résumé/x.py", "[folder 1]/x.py"),
        ("/srv/alice/a.py and /srv/alice/b.py", "[folder 1]/a.py and [folder 1]/b.py"),
    ],
)
def test_path_in_the_text_of_a_log(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "xDesc.c/groups != wDesc.c",
        "x.c/w.c > 1",
        "(a + b)/2 > c / d",
        "key/value heads, 200/150/90, TFLOP/s",
        "see https://example.com/a/b.txt",
        "a</b>",
    ],
)
def test_slash_that_is_no_path_stays(text):
    assert shown(text) == text


COMMANDS = [["export", "--to", "html"], ["replay", "--dry-run", "--html"], ["diff", "--html"]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda words: words[0])
@pytest.mark.parametrize("folder", ["alice", "alice's cases (2), new"])
@pytest.mark.parametrize("given", ["files", "folder", "archive"])
def test_paths_of_the_input(tmp_path, monkeypatch, command, folder, given):
    job = tmp_path / folder / "job"
    for rank, name in enumerate(["convolution_graph.log", "wrong_shape.log"]):
        (job / f"rank{rank}").mkdir(parents=True)
        shutil.copy(SAMPLES / name, job / f"rank{rank}/cudnn.log")
    (job / "weights.bin").write_bytes(bytes(4096))
    monkeypatch.chdir(tmp_path)
    inputs = {
        "files": sorted(job.glob("*/cudnn.log")),
        "folder": [f"{folder}/job"],
        "archive": [shutil.make_archive(job, "gztar", tmp_path, folder)],
    }[given]
    page = run(*command, *inputs).stdout
    assert "alice" not in page and tmp_path.name not in page
    assert "cudnn.log" in page or given != "files"
    assert "BAD_PARAM" in page


def test_paths_in_a_recording_and_in_the_options(tmp_path):
    recording = shutil.copytree(DATA / "recording-format2", tmp_path / "sent")
    notes = json.loads((recording / "recording.json").read_text())
    notes["program"] = "alice env/run it"
    notes["processes"][0]["libraries"] = ["/alice, bob/lib/libcudnn.so.9"]
    (recording / "recording.json").write_text(json.dumps(notes))
    page = run("replay", "--dry-run", "--html", "--cudnn", "alice", recording).stdout
    assert "alice" not in page and "bob" not in page
    assert pages.parse(page).paragraph("LOADED") == "libcudnn.so.9 in [folder 1]"
    assert pages.parse(page).paragraph("RECORDED").startswith("run it ended")
