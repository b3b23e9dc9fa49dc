"""Times the reading commands beside grep, on all the H200 logs of the corpus in one file."""

import os
import subprocess
import tempfile
from pathlib import Path

from measure import CORPUS, CUDNNLOG, side_by_side, unpack


def peak_megabytes(log: Path, copies: int) -> float:
    with (
        subprocess.Popen(["cat", *[log] * copies], stdout=subprocess.PIPE) as feeder,
        subprocess.Popen(
            [CUDNNLOG, "summary", "-"], stdin=feeder.stdout, stdout=subprocess.DEVNULL
        ) as reader,
    ):
        # The kernel's own count would include this Python process, from which it was forked.
        peak = 0
        while os.waitid(os.P_PID, reader.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            status = Path(f"/proc/{reader.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) if "VmHWM:" in status else peak
    return peak * 1024 / 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        log, packed, labelled = (Path(folder, name) for name in ("log", "log.zst", "labelled"))
        archives = sorted((CORPUS / "h200").iterdir())
        packed.write_bytes(b"".join(archive.read_bytes() for archive in archives))
        with log.open("wb") as out:
            out.writelines(unpack(archive) for archive in archives)
        subprocess.run(f"sed 's/^/[default0]:/' {log} > {labelled}", shell=True, check=True)
        grep = f"LC_ALL=C grep -a '^[IWE]! CuDNN' {log}"
        commands = {
            "grep | sort | uniq -c": f"{grep} | LC_ALL=C sort | uniq -c",
            "grep -c": f"{grep} -c",
            "summary": f"{CUDNNLOG} summary {log}",
            "summary, on one core": f"taskset -c 0 {CUDNNLOG} summary {log}",
            "summary, Zstandard": f"{CUDNNLOG} summary {packed}",
            "summary, every line labelled": f"{CUDNNLOG} summary {labelled}",
            "diff, of two such logs": f"{CUDNNLOG} diff {log} {log}",
            "export --to html": f"{CUDNNLOG} export --to html {log}",
            "replay --dry-run": f"{CUDNNLOG} replay --dry-run {log}",
        }
        print(f"{log.stat().st_size / 1e6:.0f} MB, median of 7")
        for name, time in side_by_side(commands, rounds=7).items():
            print(f"{time:6.2f} s  {name}")
        for copies in (1, 10):
            print(f"{peak_megabytes(log, copies):6.0f} MB  peak memory, {copies} x through a pipe")


if __name__ == "__main__":
    main()
