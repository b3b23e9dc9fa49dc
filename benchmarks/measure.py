"""What the benchmarks share."""

import math
import os
import statistics
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CUDNNLOG_BUILD", ROOT / "build"))
CORPUS = ROOT / "tests/inputs/corpus"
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


def peak_megabytes(command: str, time_limit: float = math.inf) -> tuple[float, float]:
    """Runs one program, and gives its peak memory and its seconds."""
    start = time.perf_counter()
    peak = 0
    with subprocess.Popen(f"exec {command}", shell=True) as process:
        # The kernel's count at the exit would include this Python process, its parent.
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) if "VmHWM:" in status else peak
            if time.perf_counter() - start > time_limit:
                process.kill()
            time.sleep(0.002)
    return peak * 1024 / 1e6, time.perf_counter() - start
