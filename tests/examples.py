"""Finds the examples in the manual, and runs them."""

import os
import re
import shutil
import subprocess

from support import BUILD, ROOT, SAMPLES

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_GPU = "<!-- needs a GPU -->\n"


def sessions(page, with_gpu):
    """The commands of its console blocks, each with the output that is shown."""
    for mark, block in re.findall(rf"({NEEDS_GPU})?```console\n(.*?)```", page.read_text(), re.S):
        if with_gpu or not mark:
            yield from re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.M)


def shell_lines(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
    return re.findall(r"^cudnnlog .*", blocks, re.M)


def prepare(folder):
    """Gives the folder the files and programs that examples name."""
    (folder / "samples").symlink_to(SAMPLES)
    (folder / "tests").symlink_to(ROOT / "tests")
    (folder / "logs").mkdir()
    for name in ("cudnn.log", "cudnn.log.zst", "fails.log", "small.log", "logs/1.log"):
        shutil.copy(SAMPLES / "wrong_shape.log", folder / name)
    for name in ("works.log", "logs/2.log"):
        shutil.copy(SAMPLES / "convolution_graph.log", folder / name)
    (folder / "bin").mkdir()
    for name in ("python", "torchrun"):
        (folder / "bin" / name).symlink_to(shutil.which("true"))


def run_line(folder, line, **environment):
    path = f"{folder}/bin:{BUILD}:{os.environ['PATH']}"
    line = line.replace("build/cudnnlog", "cudnnlog")
    return subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        cwd=folder,
        env=os.environ | {"PATH": path} | environment,
        capture_output=True,
        text=True,
    )


def check_sessions(page, folder, with_gpu, **environment):
    prepare(folder)
    for command, shown in sessions(page, with_gpu):
        done = run_line(folder, command, **environment)
        pattern = ".*".join(
            re.escape(part.strip()) for part in " ".join(shown.split()).split("...")
        )
        assert done.returncode in (0, 1), done.stderr
        assert re.fullmatch(pattern, " ".join(done.stdout.split())), f"{command}\n{done.stdout}"
