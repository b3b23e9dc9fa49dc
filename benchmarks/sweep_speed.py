"""usage: sweep_speed.py [REPLAY_OPTION]...

On a GPU: times the sweep of ResNet-18's convolutions in float and in half, from
the start of the command to its end.
"""

import json
import statistics
import subprocess
import sys
import time

from measure import CORPUS, CUDNNLOG

LOGS = ["h100/resnet18_fp32.log.zst", "h200/resnet18_amp.log.zst"]
TARGET_SECONDS = 30


def time_sweep(log: str) -> None:
    start = time.perf_counter()
    command = [str(CUDNNLOG), "replay", "--json", "--sweep", *sys.argv[1:], str(CORPUS / log)]
    sweeps = json.loads(subprocess.check_output(command))["sweeps"]
    seconds = time.perf_counter() - start
    choices = [choice for sweep in sweeps for choice in sweep["choices"]]
    working = [choice for choice in choices if choice["works"]]
    print(
        f"{log}: {len(sweeps)} convolutions in {seconds:.1f} s (target {TARGET_SECONDS} s): "
        f"{len(choices):,} choices, of which {len(working):,} pass the checks and "
        f"{sum(choice['timed_briefly'] for choice in working):,} were timed only briefly; "
        f"{sum(choice['left_out'] for choice in choices):,} were left out"
    )
    gains = [
        sweep["choices"][0]["seconds"] / min(c["seconds"] for c in sweep["choices"] if c["works"])
        for sweep in sweeps
        if sweep["choices"][0]["logged"] and sweep["choices"][0]["works"]
    ]
    print(
        f"The logged choice takes {statistics.median(gains):.2f} times as long as the fastest "
        f"in the median, and at most {max(gains):.2f} times"
    )


if __name__ == "__main__":
    for name in LOGS:
        time_sweep(name)
