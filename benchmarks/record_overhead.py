"""Times a training step under each mode of `record`, beside the same step with no logging.

usage: record_overhead.py [ROUNDS]
It needs a GPU, PyTorch and torchvision. All the programs start together, and then take turns.
"""

import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import CUDNNLOG

MODES = {"no logging": None, "--light": ["--light"], "--tensors": ["--tensors"], "record": []}


def start(model: str, options: list[str] | None, folder: Path) -> subprocess.Popen[str]:
    command = [sys.executable, str(Path(__file__).with_name("training_steps.py")), model]
    if options is not None:
        command = [str(CUDNNLOG), "record", "-o", str(folder), *options, "--", *command]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def train(programs: list[subprocess.Popen[str]]) -> list[float]:
    for program in programs:
        assert program.stdin is not None
        print(file=program.stdin, flush=True)
    return [float(program.stdout.readline()) for program in programs if program.stdout]


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 15
    with tempfile.TemporaryDirectory() as folder:
        programs = {
            (model, mode): start(model, options, Path(folder) / f"{model} {mode}")
            for model in ("resnet50", "lstm")
            for mode, options in MODES.items()
        }
        train(list(programs.values()))
        times: dict[tuple[str, str], list[float]] = {key: [] for key in programs}
        # Plain `record` goes on packing after its turn, which would slow the others, so it is last.
        for is_plain, turns in (False, rounds), (True, min(rounds, 3)):
            for key in [key for key in programs if (key[1] == "record") == is_plain] * turns:
                times[key] += train([programs[key]])
        with ThreadPoolExecutor(len(programs)) as pool:
            list(pool.map(subprocess.Popen.communicate, programs.values()))
    for model, mode in programs:
        each = times[model, mode]
        # The host's speed drifts, so each turn is set beside the nearest turn with no logging.
        baseline = times[model, "no logging"][-len(each) :]
        ratio = statistics.median(a / b for a, b in zip(each, baseline, strict=True))
        print(
            f"{model:9} {mode:11} {statistics.median(each):7.2f} ms {ratio:6.2f} times "
            f"({min(each):.2f} to {max(each):.2f} ms)"
        )


if __name__ == "__main__":
    main()
