"""record, round a program that uses the real cuDNN."""

import ctypes.util
import json
import os
import shlex
import signal
import subprocess

import pytest
from recording import numbers, record, start, talker

from libraries import cudnn_library
from support import (
    BUILD,
    CORPUS,
    plan,
    report,
    run,
    summary,
    unpack,
    wait_until,
)

pytestmark = pytest.mark.skipif(not ctypes.util.find_library("cudnn"), reason="there is no cuDNN")


def logs_in(folder):
    return sorted(folder.glob("cudnn-*.log.zst"), key=lambda log: len(numbers(log)))


def record_copy(folder, tmp_path, name, keep):
    """Writes a log of the corpus where cuDNN would, and gives the whole of it."""
    (tmp_path / "real").write_bytes(unpack(CORPUS / f"{name}.log.zst"))
    write = 'cat "$0" > "$(dirname "$CUDNN_LOGDEST_DBG")/new-$$.log"'
    record(folder, ["sh", "-c", write, tmp_path / "real"], "--keep", keep)
    return tmp_path / "real"


def disk_use(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.iterdir() if path.name[0] != ".")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "logs"


@pytest.mark.parametrize("major", [7, 8, 9])
def test_any_version_logs_and_each_process_has_its_own_file(folder, major):
    library = cudnn_library(major)
    status, said = record(folder, talker(10, "fork", "spawn", 10, library=library))
    assert (status, "3 processes" in said, "no tensor values" in said) == (0, True, True)
    assert [numbers(log) for log in logs_in(folder)] == [
        [11, 12, 13],
        [1, 2, 3, 4, 5],
        [*range(1, 21)],
    ]
    assert len(list(folder.iterdir())) == 4
    result = summary(folder)
    assert (result["cudnn_versions"][0][0], result["damage"]) == (str(major), [])


@pytest.mark.parametrize("name", ["100% of %i %Y", "deep/" + "long " * 45, "-dash"])
def test_any_name_of_the_folder_is_harmless(tmp_path, name):
    (tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    assert record(name, talker(4), cwd=tmp_path, env=environment)[0] == 0
    assert numbers(tmp_path / name) == [1, 2, 3, 4]
    assert list((tmp_path / "temporary").iterdir()) == []


def test_a_process_that_runs_another_program_loses_nothing(folder):
    record(folder, talker(3, "exec"))
    assert numbers(folder) == [1, 2, 3, 1, 2]


def test_it_saves_the_libraries_and_the_ending_but_no_secret(folder):
    command = ["sh", "-c", '"$@"; exit 7', "--token=s3cret", *talker(1, "say", "wait")]
    with start(folder, command, env=os.environ | {"API_KEY": "s3cret"}) as process:
        process.stdout.readline()
        wait_until(lambda: "libcudnn.so" in (folder / "recording.json").read_text())
        assert json.loads((folder / "recording.json").read_text())["exit_status"] is None
        process.communicate("\n")
    assert process.returncode == 7
    for log in (folder, *logs_in(folder)):
        (recording,) = summary(log)["recordings"]
        assert (recording["program"], recording["exit_status"]) == ("sh", 7)
        assert any("/libcudnn.so.9" in path for path in recording["libraries"])
    assert "sh ended with exit status 7" in run("summary", folder).stdout
    assert "s3cret" not in (folder / "recording.json").read_text()


def test_diff_shows_how_the_programs_ended(tmp_path):
    record(tmp_path / "a", talker(1))
    record(tmp_path / "b", talker(1, "kill"))
    differences = report("diff", tmp_path / "a", tmp_path / "b")["environment"]
    assert {"field": "ending", "values": ["exit status 0", "signal 9 (Killed)"]} in differences


def test_all_that_a_killed_program_logged_is_readable(folder):
    assert record(folder, talker(20000, "kill"))[0] == -signal.SIGKILL
    assert numbers(folder) == [*range(1, 20001)]
    assert summary(folder)["damage"] == []


def test_the_program_outlives_the_recorder_and_its_log_is_whole(folder):
    with start(folder, talker(5000, "say", "wait", 50000, "say")) as process:
        process.stdout.readline()
        (unpacked,) = wait_until(lambda: list(folder.glob("unpacked-*")))
        wait_until(lambda: unpacked.read_bytes().strip(b"\0\n") == b"")
        process.kill()
        process.wait()
        process.stdin.write("\n")
        process.stdin.flush()
        assert process.stdout.readline()
    assert numbers(folder) == [*range(1, 55001)]
    assert "its end was not seen" in run("summary", folder).stdout
    assert (summary(folder)["processes"], summary(folder)["damage"]) == (1, [])


def test_keep_holds_the_start_and_the_last_whole_records(folder):
    record(folder, talker(100000), "--keep", "200K")
    kept = numbers(folder)
    gap = next(i for i, number in enumerate(kept) if number != i + 1)
    assert gap > 10 and kept[gap:] == [*range(kept[gap], 100001)]
    (log,) = logs_in(folder)
    assert 199 * 1024 < len(unpack(log).split(b"[...]\n")[1]) <= 200 * 1024
    assert [entry["message"] for entry in summary(folder)["damage"]] == ["lines were left out here"]
    assert plan(folder)["verdict"] == "planned"


def test_keep_leaves_a_short_log_whole(folder):
    record(folder, talker(500), "--keep", "200K")
    assert (numbers(folder), summary(folder)["damage"]) == ([*range(1, 501)], [])


def test_keep_bounds_the_disk_while_the_program_runs(folder):
    with start(folder, talker(*[100000, "say", "wait"] * 3), "--keep", "100K") as process:
        for made in (100000, 200000, 300000):
            process.stdout.readline()
            wait_until(lambda: numbers(folder)[-1:] == [made] and disk_use(folder) < 64 * 1024)  # noqa: B023
            process.stdin.write("\n")
            process.stdin.flush()
    assert process.returncode == 0


@pytest.mark.parametrize("keep", ["1K", "70K", "300K", "1M", "5M"])
@pytest.mark.parametrize(
    "name", ["h200/resnet18_benchmark-legacy", "h200/sdpa_causal", "graphs/sdpa_fp8_bprop"]
)
def test_what_keep_leaves_of_a_real_log_can_be_replayed(tmp_path, folder, name, keep):
    record_copy(folder, tmp_path, name, keep)
    assert plan(folder)["skipped"] == [] and summary(folder)["failures"] == []


@pytest.mark.parametrize("keep", range(60, 460, 50))
def test_keep_never_shows_trials_as_calls(tmp_path, folder, keep):
    whole = summary(record_copy(folder, tmp_path, "h100/searches-919", f"{keep}K"))["functions"]
    assert [
        name for name, count in summary(folder)["functions"].items() if count > whole[name]
    ] == []


def test_a_gap_is_no_difference_in_order(tmp_path, folder):
    whole = record_copy(folder, tmp_path, "h200/resnet18_fp32", "10M")
    assert summary(folder)["damage"] and run("diff", folder, whole).returncode == 0


def test_a_forked_child_that_outlives_the_command_keeps_its_log(tmp_path):
    folder = tmp_path / "100%"
    with start(folder, talker(2, "detach", "wait", 2, "spawn")) as process:
        assert process.wait() == 0
        process.stdin.close()
        process.stderr.read()
    assert sorted(numbers(folder)) == [1, 1, 2, 2, 3, 3, 4, 4, 5]


def test_files_that_are_removed_meanwhile_are_missed(folder):
    with start(folder, talker(2, "say", "wait", 2)) as process:
        process.stdout.readline()
        wait_until(lambda: list(folder.glob("unpacked-*")))[0].unlink()
        assert "records are missing" in process.communicate("\n")[1]


def test_a_limit_on_file_sizes_does_not_kill_the_program(folder):
    program = 'yes | head -c 300000 > "$(dirname "$CUDNN_LOGDEST_DBG")/new-$$.log"; [ $? -lt 128 ]'
    limited = ["sh", "-c", 'ulimit -f 200; exec "$@"', "sh", BUILD / "cudnnlog", "record"]
    done = subprocess.run(
        [*limited, "-o", folder, "sh", "-c", program], capture_output=True, text=True
    )
    assert (done.returncode, "ulimit -f" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("mount", "fill", "said"),
    [
        ("tmpfs -o size=256k", "yes > logs/filler;", "disk was full"),
        ("ramfs", "", "cannot punch holes"),
    ],
    ids=["full disk", "no holes"],
)
def test_an_unfit_file_system_is_named_and_the_program_runs_on(tmp_path, mount, fill, said):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("there are no mount namespaces here")
    inside = f'mkdir logs && mount -t {mount} none logs && exec "$@"'
    program = ["sh", "-c", f'{fill} exec "$@"', "sh", *talker(30000, "say")]
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        inside,
        "sh",
        BUILD / "cudnnlog",
        "record",
        "--keep",
        "1M",
        "-o",
        "logs",
        *program,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, bool(done.stdout), said in done.stderr) == (0, True, True), done.stderr


def test_a_process_that_outlives_the_command_keeps_its_log(folder, tmp_path):
    os.mkfifo(tmp_path / "ready")
    script = f'exec 3<&0; "$@" <&3 >{tmp_path}/ready & read -r _ <{tmp_path}/ready'
    with start(folder, ["sh", "-c", script, "sh", *talker(3, "say", "wait", 2)]) as process:
        assert process.wait() == 0
        process.stdin.close()
        assert "left unpacked" in process.stderr.read()
    assert numbers(folder) == [1, 2, 3, 4, 5]
    assert json.loads((folder / "recording.json").read_text())["exit_status"] == 0


def test_processes_that_share_an_id_in_separate_namespaces_have_their_own_logs(folder, tmp_path):
    alone = ["unshare", "-rpf"]
    if subprocess.run([*alone, "true"], capture_output=True).returncode != 0:
        pytest.skip("there are no PID namespaces here")
    for options in ([], ["--light"]):
        each = shlex.join(map(str, [*alone, *talker(3, "say", "wait", 2000)]))
        script = f"exec 3<&0; for _ in 1 2 3 4; do {each} <&3 & done; wait"
        logs = folder / str(len(options))
        with start(logs, ["sh", "-c", script], *options) as process:
            assert process.stdout.read(8).count("1") == 4
            wait_until(lambda: not [*logs.glob("new-*"), *logs.glob("found-*")])  # noqa: B023
            said = process.communicate()[1]
        whole = [numbers(log) for log in logs_in(logs)] == [[*range(1, 2004)]] * 4
        assert whole != (not options and "in the same instant" in said), said


@pytest.mark.parametrize("options", [[], ["--light"]])
def test_text_that_was_packed_and_not_yet_punched_out_counts_once(folder, options):
    record(folder, talker(3000), *options)
    (log,) = logs_in(folder)
    text = unpack(log)
    at = text.index(b"\nN2000 " if options else b"\n\nI! ", len(text) // 2) + 1
    packed = subprocess.check_output(["zstd", "-c"], input=text[: (at + len(text)) // 2])
    log.write_bytes(packed)
    (folder / f"unpacked-{log.name[6:-8]}-0001.log").write_bytes(bytes(at) + text[at:])
    assert (numbers(folder), summary(folder)["damage"]) == ([*range(1, 3001)], [])
