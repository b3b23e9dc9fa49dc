"""Times a program under `record` beside the same program logging to a plain file.

usage: record_overhead.py [ROUNDS COMMAND...]
The default is a program that does nothing but make cuDNN write records.
"""

import ctypes
import shlex
import statistics
import sys
import tempfile

from measure import CUDNNLOG, seconds

CALLS = 300_000


def write_records() -> None:
    cudnn = ctypes.CDLL("libcudnn.so.9")
    tensor = ctypes.c_void_p()
    cudnn.cudnnCreateTensorDescriptor(ctypes.byref(tensor))
    for call in range(CALLS):
        cudnn.cudnnSetTensor4dDescriptor(tensor, 0, 0, call % 64 + 1, 64, 56, 56)


def seconds_alone(command: str) -> float:
    """Its files are removed, or writing them to the disk would slow the next command."""
    with tempfile.TemporaryDirectory() as folder:
        return seconds(command.replace("FOLDER", folder))


def main() -> None:
    rounds, *words = sys.argv[1:] or ["11", sys.executable, __file__, "--write"]
    program = shlex.join(words)
    record = f"{CUDNNLOG} record -o FOLDER"
    commands = {
        "plain file": f"CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGDEST_DBG=FOLDER/%i {program}",
        "record": f"{record} -- {program}",
        "record --keep 10M": f"{record} --keep 10M -- {program}",
    }
    runs = [[seconds_alone(line) for line in commands.values()] for _ in range(int(rounds) + 1)]
    times = {name: statistics.median(row[i] for row in runs[1:]) for i, name in enumerate(commands)}
    for name, time in times.items():
        print(f"{name:18} {time:6.2f} s {time / times['plain file'] - 1:+.1%}")


if __name__ == "__main__":
    write_records() if sys.argv[1:] == ["--write"] else main()
