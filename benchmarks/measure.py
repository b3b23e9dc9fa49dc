"""What the benchmarks share."""

import os
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDNNLOG_BUILD", ROOT / "build"))
CORPUS = Path(os.environ.get("CUDNNLOG_SHARED", ROOT.parent / "shared")) / "corpus"
CUDNNLOG = BUILD / "cudnnlog"


def unpack(archive: Path) -> bytes:
    """Through libzstd where there is no zstd command."""
    try:
        return subprocess.check_output(["zstd", "-dc", archive])
    except FileNotFoundError:
        import ctypes

        packed = archive.read_bytes()
        text = ctypes.create_string_buffer(256 << 20)
        size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(text, len(text), packed, len(packed))
        if size < 0:
            raise ValueError(f"{archive} is corrupt, or over 256 MiB unpacked") from None
        return ctypes.string_at(text, size)


def seconds(command: str) -> float:
    start = time.perf_counter()
    # Into /dev/null, grep would stop at its first match.
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE)
    if done.returncode not in (0, 1):
        raise SystemExit(f"{command} ended with status {done.returncode}")
    return time.perf_counter() - start


def side_by_side(commands: dict[str, str], rounds: int) -> dict[str, float]:
    """Median seconds. The commands take turns, after a round that warms the page cache."""
    times = [[seconds(command) for command in commands.values()] for _ in range(rounds + 1)][1:]
    return {name: statistics.median(row[i] for row in times) for i, name in enumerate(commands)}
