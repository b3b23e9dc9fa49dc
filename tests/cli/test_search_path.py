"""Users work in folders that strangers sent, so no library may be loaded from the current one."""

import re
import subprocess

from support import BUILD, SAMPLES, relative_search_paths


def test_no_binary_of_the_build_searches_the_current_folder():
    candidates = [path for folder in ("", "tests") for path in (BUILD / folder).iterdir()]
    binaries = [path for path in candidates if path.is_file() and is_elf(path)]
    assert BUILD / "cudnnlog" in binaries
    assert [path for path in binaries if relative_search_paths(path)] == []


def is_elf(path):
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def test_libraries_in_the_current_folder_are_not_opened(tmp_path):
    section = subprocess.check_output(["readelf", "--dynamic", BUILD / "cudnnlog"], text=True)
    needed = re.findall(r"Shared library: \[(.*)\]", section)
    assert "libz.so.1" in needed
    for name in [*needed, "libcuda.so.1", "libcudnn.so.9", "libcudnn.so"]:
        (tmp_path / name).write_text("The loader fails if it opens this file.")
    for words in (["summary", SAMPLES / "wrong_shape.log"], ["--version"]):
        done = subprocess.run(
            [BUILD / "cudnnlog", *words],
            cwd=tmp_path,
            env={"LD_DEBUG": "libs"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-1000:]
        tried = re.findall(r"trying file=(.*)", done.stderr)
        assert tried and [path for path in tried if not path.startswith("/")] == []
