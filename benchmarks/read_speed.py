"""Times the commands that read a log, each beside `grep -c` on the same file.

usage: read_speed.py [--rounds N] [--only WORD] [OTHER_CUDNNLOG]

With another build, such as the last release, its figures are printed too. A run takes a few
minutes, and needs 2 GB in $TMPDIR.
"""

import argparse
import random
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

from measure import CORPUS, CUDNNLOG, ROOT, peak_megabytes, side_by_side, unpack

ARCHIVES = sorted((CORPUS / "h200").iterdir())
RANK_BYTES = 200_000  # of each rank's log, without its labels
SCALING_RANKS = (8, 64, 512, 2048)
EVERYTHING = 1_000_000_000


def write_plain(out: BinaryIO) -> None:
    out.writelines(unpack(archive) for archive in ARCHIVES)


def resnet_lines(size: int) -> list[bytes]:
    text = unpack(CORPUS / "h200/resnet18_benchmark.log.zst")[:size]
    return text[: text.rindex(b"\nI! CuDNN")].splitlines(keepends=True)


def write_ranks(out: BinaryIO, label: bytes, ranks: int, size: int, longest_turn: int) -> None:
    """Each rank writes the same log. They take turns of up to `longest_turn` lines."""
    lines = resnet_lines(size)
    chance = random.Random(0)
    written = dict.fromkeys(range(ranks), 0)
    while written:
        for rank in chance.sample(list(written), len(written)):
            start = written[rank]
            written[rank] += chance.randint(1, longest_turn)
            prefix = label % rank
            out.write(prefix + prefix.join(lines[start : written[rank]]))
            if written[rank] >= len(lines):
                del written[rank]


def write_attention(out: IO[bytes], lengths: range = range(129, 6129)) -> None:
    """One attention call for each of the sequence lengths, in place of its own 384."""
    text = (ROOT / "tests/data/jobs/attention-step.log").read_bytes()
    start = text.rindex(b"I! CuDNN", 0, text.index(b"cudnnBackendExecute()"))
    out.write(text[:start])
    pieces = re.split(rb"(?<=[\[,])(384|1536|49152|196608|147456|589824)(?=[,\]])", text[start:])
    logged = [int(number) for number in pieces[1::2]]
    for length in lengths:
        pieces[1::2] = [
            b"%d" % (size // 384**2 * length**2 if size % 384**2 == 0 else size // 384 * length)
            for size in logged
        ]
        out.write(b"".join(pieces))


def cases() -> list[tuple[str, Callable[[BinaryIO], None], list[str]]]:
    """For each log: its title, its writer, and the commands that read it from {log}."""
    summary = ["summary {log}"]
    ranks = [
        ("labels: 1 rank, [default0]:", b"[default%d]:", 1, 160_000_000, 1000),
        ("labels: 8 ranks, [rank3]:, turns of up to 100 lines", b"[rank%d]:", 8, 20_000_000, 100),
        ("labels: 8 ranks, 3: , line by line", b"%d: ", 8, 20_000_000, 1),
    ] + [
        (f"scaling: {count} ranks, line by line", b"[rank%d]:", count, RANK_BYTES, 1)
        for count in SCALING_RANKS
    ]
    return [
        (
            "plain: every H200 log of the corpus",
            write_plain,
            [
                *summary,
                f"dump --raw --last {EVERYTHING} {{log}}",
                "diff {log} {log}",
                "export --to html {log}",
                "export --to c {log}",
                "replay --dry-run {log}",
            ],
        ),
        *(
            (
                title,
                partial(write_ranks, label=text, ranks=n, size=size, longest_turn=turn),
                summary,
            )
            for title, text, n, size, turn in ranks
        ),
        (
            "attention: a new length in every step",
            write_attention,
            [
                *summary,
                "dump {log}",
                "dump --json {log}",
                f"dump --last {EVERYTHING} {{log}}",
                f"dump --json --last {EVERYTHING} {{log}}",
                f"dump --raw --last {EVERYTHING} {{log}}",
                "export --to c {log}",
            ],
        ),
    ]


def measure(log: Path, words: str, other: Path | None, rounds: int) -> str:
    ours, theirs = (
        f"{build} {words.format(log=log)} >/dev/null 2>&1" for build in (CUDNNLOG, other)
    )
    times = side_by_side({"grep": f"LC_ALL=C grep -c '^I! CuDNN' {log}", "ours": ours}, rounds)
    row = (
        f"{times['ours']:7.3f} s {log.stat().st_size / 1e6 / times['ours']:6.0f} MB/s"
        f"{times['ours'] / times['grep']:7.2f} x grep {peak_megabytes(ours)[0]:5.0f} MB"
    )
    if other is not None:
        # An older build can take a minute, so it runs once, and is stopped after that long.
        megabytes, seconds = peak_megabytes(theirs, time_limit=60)
        row += f" |{'>' if seconds > 60 else ' '}{seconds:7.3f} s {megabytes:5.0f} MB"
        row += f"{seconds / times['ours']:7.1f} x ours"
    return f"{row}   {words.replace(' {log}', '')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", nargs="?", type=Path, help="another build of cudnnlog")
    parser.add_argument("--rounds", type=int, default=5, help="the median of this many is printed")
    parser.add_argument("--only", default="", help="plain, labels, scaling or attention")
    arguments = parser.parse_args()
    print("This build's time, speed and peak memory", "| the other's" if arguments.other else "")
    for title, write, commands in cases():
        if not title.startswith(arguments.only):
            continue
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "cudnn.log")
            with log.open("wb") as out:
                write(out)
            print(f"\n{title} ({log.stat().st_size / 1e6:.0f} MB)")
            for words in commands:
                print(measure(log, words, arguments.other, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
