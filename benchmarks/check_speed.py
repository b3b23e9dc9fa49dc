"""usage: check_speed.py [REPLAY_OPTION]...

On a GPU: times the checks on two whole models, from the start of the command to its end.
"""

import json
import subprocess
import sys
import time

from measure import CORPUS, CUDNNLOG

# The options, the log, and the most seconds that it should take.
RUNS = [
    (["--check", "--unique"], CORPUS / "h200/resnet50_amp.log.zst", 10),
    (["--stress"], CORPUS.parent / "models/llama_train", 30),
]


def main() -> None:
    for options, log, target in RUNS:
        start = time.perf_counter()
        command = [str(CUDNNLOG), "replay", "--json", *options, *sys.argv[1:], str(log)]
        result = json.loads(subprocess.check_output(command))
        seconds = time.perf_counter() - start
        elements = result["elements"]
        print(
            f"{' '.join(options)} {log.name}: {seconds:.1f} s (target {target} s), of which "
            f"{sum(check['seconds'] for check in result['checks']):.1f} s in "
            f"{len(result['checks'])} checks; {elements['compared']:,} elements compared, "
            f"{elements['left_out']:,} left out"
        )


if __name__ == "__main__":
    main()
