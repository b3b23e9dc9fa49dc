"""Measures the peak memory of the commands on a log in which every attention call has a new length.

usage: many_shapes.py [SHAPES]

The default of 200,000 shapes makes 7 GB of text, which is kept compressed in $TMPDIR.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import CUDNNLOG, peak_megabytes
from read_speed import write_attention

COMMANDS = (
    "summary {a}",
    "summary --json {a}",
    "dump --brief {a}",
    "export --to html {a}",
    "replay --dry-run {a}",
    "diff {a} {a}",
    "diff --json {a} {b}",
)


def write(path: Path, lengths: range) -> None:
    with subprocess.Popen(["zstd", "-q1", "-o", path], stdin=subprocess.PIPE) as packer:
        assert packer.stdin is not None
        write_attention(packer.stdin, lengths)


def main() -> None:
    shapes = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    with tempfile.TemporaryDirectory() as folder:
        a, b = Path(folder, "a.zst"), Path(folder, "b.zst")
        write(a, range(101, 101 + shapes))
        write(b, range(101 + shapes, 101 + 2 * shapes))
        for words in COMMANDS:
            megabytes, seconds = peak_megabytes(f"{CUDNNLOG} {words.format(a=a, b=b)} >/dev/null")
            print(
                f"{megabytes:5.0f} MB {seconds:7.1f} s   {words.format(a='A', b='B')}", flush=True
            )


if __name__ == "__main__":
    main()
