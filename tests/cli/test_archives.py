"""Logs in archives and in folders inside folders."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
import zlib
from random import Random

import pytest
from archives import PACKERS, tar_of, zip_of, zstandard

import logs
from support import BUILD, DATA, SAMPLES, dump, messages, report, run, summary

FAILING = (SAMPLES / "wrong_shape.log").read_bytes()
HEALTHY = logs.scale(process=7).encode()
RECORDING = DATA / "recording-format1"
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def output(command, path, **options):
    """What a command prints, with the path of the folder or archive taken out."""
    done = run(command, "--json", path, **options)
    return done.returncode, done.stdout.replace(f'"{path}/', '"')


@each_packer
def test_an_archive_reads_as_its_folder_does(tmp_path, pack):
    files = {
        "run/rank10/cudnn.log.xz": lzma.compress(HEALTHY),
        "run/rank2/größe.log": FAILING,
        "run/rank2/step.safetensors": FAILING,
        **{f"run/{path.name}": path.read_bytes() for path in RECORDING.iterdir()},
    }
    for name, content in files.items():
        write(tmp_path / "folder" / name, content)
    archive = write(tmp_path / "logs", pack(files))
    for command in ("summary", "dump"):
        expected = output(command, tmp_path / "folder")
        assert output(command, archive) == expected
        assert output(command, "-", stdin=archive.read_bytes()) == expected
    result = summary(archive)
    assert [failure["file"] for failure in result["failures"]] == [f"{archive}/run/rank2/größe.log"]
    assert (len(result["recordings"]), result["files_not_read"]) == (1, [])
    assert "safetensors" not in run("summary", archive).stdout


@pytest.mark.parametrize("pack", [lzma.compress, bz2.compress])
def test_a_log_packed_with_xz_or_bzip2_in_two_parts(pack):
    assert dump("-", stdin=pack(FAILING[:5000]) + pack(FAILING[5000:])) == dump("-", stdin=FAILING)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard, lzma.compress, bz2.compress])
def test_zeros_after_compressed_data_are_no_damage(pack):
    assert summary("-", stdin=pack(FAILING) + bytes(512)) == summary("-", stdin=FAILING)


def test_the_zero_padded_case():
    assert summary(DATA / "jobs/zero-padded.log.gz")["damage"] == []


def test_a_wrong_gzip_checksum_is_damage():
    packed = bytearray(gzip.compress(tar_of({"a.log": FAILING})))
    packed[-6] ^= 1
    assert "gzip data is corrupt" in messages(summary("-", stdin=bytes(packed))["damage"])


def test_a_failure_in_a_subfolder_is_found():
    (failure,) = summary(DATA / "jobs/subfolders")["failures"]
    assert failure["file"].endswith("subfolders/rank1/cudnn.log")


def test_a_tar_in_the_oldest_format(tmp_path):
    subprocess.run(
        ["tar", "--format=v7", "-cf", tmp_path / "a", "-C", SAMPLES, "wrong_shape.log"], check=True
    )
    assert summary(tmp_path / "a")["failures"][0]["file"].endswith("a/wrong_shape.log")


def test_calls_can_be_selected_in_an_archive_of_one_log():
    assert [c["call"] for c in dump("--calls", "16", "-", stdin=zip_of({"a.log": FAILING}))] == [16]


def test_archives_inside_archives():
    nodes = {f"node{n}.tgz": gzip.compress(tar_of({"b": FAILING, "a": HEALTHY})) for n in (2, 1)}
    files = [call["file"] for call in dump("-", stdin=zip_of(nodes))]
    assert [*dict.fromkeys(files)] == [f"-/node{n}.tgz/{name}" for n in (1, 2) for name in "ab"]


def killed_recording(folder, hole):
    """The packed log ends inside a frame, and each unpacked file starts with a hole."""
    text = "".join(logs.scale((n, 1, 1, 1), process=7) for n in range(1, 31)).encode()
    write(folder / "cudnn-7.log.zst", zstandard(text[:3000])[:-4])
    for name, part in [
        ("unpacked-7-0001.log", text[3000:9000]),
        ("unpacked-7-0002.log", text[9000:]),
    ]:
        with (folder / name).open("wb") as file:
            file.seek(hole)
            file.write(part)
    shutil.copy(RECORDING / "recording.json", folder)
    return dump("-", stdin=text)


@pytest.mark.parametrize(
    ("hole", "flags"),
    [(1 << 33, "-cS"), (1 << 33, "-cSz --format=posix"), (100_000, "-c"), (100_000, "-cJ")],
)
@pytest.mark.parametrize("backwards", [False, True])
def test_the_parts_of_a_killed_recorders_log_are_joined(tmp_path, hole, flags, backwards):
    expected = [call["arguments"] for call in killed_recording(tmp_path / "logs", hole)]
    names = sorted((f"logs/{name}" for name in os.listdir(tmp_path / "logs")), reverse=backwards)
    subprocess.run(["tar", *flags.split(), "-f", "logs.tar", *names], cwd=tmp_path, check=True)
    for paths in (["logs"], ["logs.tar"], names, ["logs/cudnn-7.log.zst"]):
        paths = [tmp_path / path for path in paths]
        assert [call["arguments"] for call in dump(*paths)] == expected
        assert summary(*paths)["damage"] == []


@each_packer
def test_a_cut_archive_keeps_what_came_before(tmp_path, pack):
    packed = pack({"a.log": FAILING, "b.safetensors": Random(0).randbytes(2_500_000), "c": HEALTHY})
    result = summary(write(tmp_path / "cut", packed[: len(packed) * 3 // 4]))
    assert "cut short" in messages(result["damage"])
    assert result["failures"][0]["call"] == 16


def corrupt(packed):
    middle = len(packed) // 2
    return packed[:middle] + bytes(byte ^ 0x55 for byte in packed[middle:])


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress])
def test_a_small_corrupt_file_is_not_called_cut(pack):
    done = run("summary", "-", stdin=corrupt(pack(FAILING)))
    assert re.search("is corrupt|cannot be read", done.stdout + done.stderr)
    assert "cut short" not in done.stdout + done.stderr


def with_encrypted_member(other=HEALTHY):
    packed = bytearray(zip_of({"b.log": FAILING, "a.log": other}))
    packed[6] |= 1
    return packed


@pytest.mark.parametrize(
    "make",
    [
        with_encrypted_member,
        lambda: tar_of({"a.log": HEALTHY, "b.log.xz": corrupt(lzma.compress(FAILING))}),
        lambda: tar_of({"a.log": HEALTHY, "b.log": FAILING})[: len(HEALTHY) // 512 * 512 + 1100],
    ],
    ids=["encrypted", "corrupt", "cut tar"],
)
def test_a_job_with_a_log_that_cannot_be_read_is_never_equal(tmp_path, make):
    sides = write(tmp_path / "job", make()), write(tmp_path / "a.log", HEALTHY)
    result = report("diff", *sides)
    assert (result["equal"], result["cut_short"], result["exit"]) == (False, True, 4)
    text = run("diff", *sides).stdout
    assert text.startswith("INCOMPLETE") and "could not be read" in text


@pytest.mark.parametrize("other", [HEALTHY, b"Epoch 1\n"])
def test_an_unread_member_is_named_beside_a_single_other_one(tmp_path, other):
    done = run("summary", write(tmp_path / "job", with_encrypted_member(other)))
    (line,) = [line for line in (done.stdout + done.stderr).splitlines() if "is encrypted" in line]
    assert "job/b.log" in line and "a.log" not in line


def test_the_unfinished_file_of_a_killed_program_can_be_equal(tmp_path):
    unfinished = write(tmp_path / "a.log.gz", gzip.compress(HEALTHY)[:-8])
    done = run("diff", unfinished, write(tmp_path / "a.log", HEALTHY))
    assert done.stdout.startswith("EQUAL") and "is damaged" in done.stdout


def test_what_is_skipped_in_a_folder_is_named(tmp_path):
    write(tmp_path / "a.log", HEALTHY)
    write(tmp_path / ".old/b.log", FAILING)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "fifo")
    result = summary(tmp_path)
    names = [os.path.basename(entry["file"]) for entry in result["files_not_read"]]
    assert names == [".old", "dangling", "fifo", "loop"]
    assert (result["failures"], result["damage"]) == ([], [])
    assert re.search(r"NOT USED .*/\.old: it is hidden", run("summary", tmp_path).stdout)
    assert "/.old" in run("dump", tmp_path).stderr


@pytest.mark.parametrize(
    "command", ["summary", "diff", "dump", "replay --dry-run", "export --to dot"]
)
def test_every_command_names_a_link_that_it_did_not_follow(tmp_path, command):
    write(tmp_path / "job/rank0/cudnn.log", HEALTHY)
    write(tmp_path / "job/rank1/cudnn.log", logs.scale(process=8).encode())
    (tmp_path / "job/rank2").symlink_to(write(tmp_path / "elsewhere/cudnn.log", FAILING).parent)
    done = run(*command.split(), tmp_path / "job")
    assert done.returncode == 0 and "job/rank2" in done.stdout + done.stderr


def test_nothing_of_an_archive_reaches_the_disk(tmp_path):
    packed = io.BytesIO(tar_of({"../out.log": HEALTHY, "__MACOSX/a": b"x", "d/._a.log": b"x"}))
    with tarfile.open(fileobj=packed, mode="a") as archive:
        link = tarfile.TarInfo("link.log")
        link.type, link.linkname = tarfile.SYMTYPE, str(SAMPLES / "wrong_shape.log")
        archive.addfile(link)
    path = write(tmp_path / "in/logs.tar", packed.getvalue())
    result = summary(path, env={"TMPDIR": str(tmp_path / "absent")})
    assert (result["processes"], result["failures"], len(result["files_not_read"])) == (1, [], 3)
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_an_encrypted_member_is_named():
    packed = bytearray(zip_of({"secret.log": FAILING}))
    packed[6] |= 1
    done = run("summary", "-", stdin=bytes(packed))
    assert done.returncode == 2 and "secret.log: this file is encrypted" in done.stderr


def run_with_a_gigabyte(folder, *words):
    command = [BUILD / "cudnnlog", *words]
    # AddressSanitizer cannot start under `ulimit -v`, and has a limit of its own.
    limit = f"allocator_may_return_null=1:max_allocation_size_mb=1024:log_path={folder}/asan"
    if b"__asan_init" not in command[0].read_bytes():
        command = ["sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh", *command]
    environment = os.environ | {"ASAN_OPTIONS": limit}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def xz_with_a_large_dictionary(data):
    packed = bytearray(lzma.compress(data))
    packed[16] = 38  # 2 GiB, in the header of the block
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    return bytes(packed)


@pytest.mark.parametrize(
    "pack", [lambda data: zstandard(data, "--long=31"), xz_with_a_large_dictionary]
)
def test_a_member_that_needs_too_much_memory_is_named_and_the_others_are_read(tmp_path, pack):
    files = {"large": pack(HEALTHY), "nameXX": FAILING}
    # The second name ends inside a character.
    archive = write(tmp_path / "logs.zip", zip_of(files).replace(b"nameXX", b"name\xe2\x82"))
    done = run_with_a_gigabyte(tmp_path, "summary", "--json", archive)
    assert (done.returncode, done.stderr) == (0, "")
    result = json.loads(done.stdout)
    assert [failure["status"] for failure in result["failures"]] == ["CUDNN_STATUS_BAD_PARAM"]
    assert [(damage["file"], damage["message"]) for damage in result["damage"]] == [
        (f"{archive}/large", "there is not enough memory to unpack this file")
    ]


def test_a_checkpoint_is_not_opened_as_an_archive(tmp_path):
    write(tmp_path / "a.log", HEALTHY)
    write(tmp_path / "model.pt", zip_of({f"data/{n}": b"x" for n in range(5)}))
    (damage,) = summary(tmp_path)["damage"]
    assert "is a checkpoint" in damage["message"]


def test_an_archive_is_never_written_over(tmp_path):
    archive = write(tmp_path / "logs.zip", zip_of({"a.log": HEALTHY}))
    assert run("export", "--to", "html", "-o", archive, archive).returncode == 2
    assert zipfile.is_zipfile(archive)


def nested(depth):
    return zip_of({"a": nested(depth - 1)}) if depth else HEALTHY


def zeros(pack, megabytes):
    return pack(bytes(10 << 20)) * (megabytes // 10)


def endless_tar():
    member = tarfile.TarInfo("a.log")
    member.size = 4 << 30
    return zstandard(member.tobuf()) + zeros(zstandard, 4000)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: nested(5), "inside 4 others"),
        (lambda: gzip.compress(tar_of({"a": b""})[:512] * 70_000), "limit of 65,536 files"),
        (lambda: zeros(bz2.compress, 100_000), "more than the limit for data without"),
        (lambda: zip_of({"a.gz": zeros(gzip.compress, 10_000)}), "more than the limit"),
        (lambda: tar_of({f"{n}.zst": zeros(zstandard, 100) for n in range(99)}), "more than the"),
        (endless_tar, "more than the limit"),
        (lambda: zstandard(zstandard(HEALTHY[:60] + bytes(99_999)) * 999_999), "20,000 times"),
    ],
    ids=["nesting", "members", "bzip2", "gzip in zip", "many small", "tar", "with records"],
)
def test_an_archive_past_a_limit_is_refused(tmp_path, make, said):
    done = run("summary", write(tmp_path / "archive", make()))
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_nesting_up_to_the_limits_is_read(tmp_path):
    write(tmp_path.joinpath(*"d" * 32, "a.zip"), nested(4))
    assert summary(tmp_path)["processes"] == 1
    write(tmp_path.joinpath(*"d" * 33, "a.log"), HEALTHY)
    assert "deeper than the limit of 32" in run("summary", tmp_path).stderr


def test_a_long_archive_from_a_pipe_is_refused(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(300 << 20)
    command = f"tar -c large | {BUILD / 'cudnnlog'} summary -"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "save it as a file" in done.stderr


def test_thousands_of_members_in_any_order(tmp_path):
    numbers = Random(0).sample(range(1, 3001), 3000)
    files = {f"cudnn-{n}.log": logs.scale(process=n).encode() for n in numbers}
    result = summary(write(tmp_path / "logs.tgz", gzip.compress(tar_of(files))))
    assert (result["processes"], result["damage"]) == (3000, [])
