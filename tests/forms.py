"""The ways in which people save and paste logs. Each turns lines into lines, at random."""

import html
import json
import re

MARK = re.compile(r"^[IWEiwe]! ")
CUBLAS = [
    "I! cuBLAS (v12.4) function cublasStatus_t cublasSetStream_v2(cublasHandle_t) called:",
    "i!  handle: type=cublasHandle_t; val=POINTER (IN HEX:0x0x55d0c0de0000)",
    "i! Time: 2026-03-02T10:00:00 elapsed from start 0.016667 minutes or 1.000000 seconds",
    "i!Process=41; Thread=41; GPU=0; Handle=POINTER (IN HEX:0x0x55d0c0de0000)",
    "i! COMPILED WITH: GNU GCC/G++ / 6.3.1 20170216",
]
CHATTER = ["Epoch 3/10, loss 0.25", "Done! Saving...", "Loading ...", "  at line 3", "é & <b>"]


def flat(lines, _):
    return [re.sub(r"^([iwe]!) +", r"\1 ", line) for line in lines]


def windows_pointers(lines, _):
    def pointer(match):
        return f"{match[1]}{int(match[2], 16) if match[2] else 0:016X}"

    pattern = r"(addr=(?=0x)|[sS]treamId=|Handle=(?=0x))(?:0x([0-9a-f]+)|\(nil\))"
    return [re.sub(pattern, pointer, line) for line in lines]


def with_cublas(lines, random):
    result = []
    for line in lines:
        result += CUBLAS if "! CuDNN" in line and random.random() < 0.3 else []
        result.append(line)
    return result


def with_chatter(lines, random):
    result = []
    for line in lines:
        result += [random.choice(CHATTER)] if random.random() < 0.05 else []
        result.append(line)
    return result


def after_progress_bar(lines, random):
    bar = " 12%|█▏  | 12/100 [00:03<00:22]\r 13%|█▎  | 13/100 [00:03<00:21]"
    return [bar + line if "! CuDNN" in line and random.random() < 0.5 else line for line in lines]


def callback(lines, _):
    return [MARK.sub("", line) for line in lines]


def julia(lines, random):
    result = []
    for line in callback(lines, random):
        result.append(("┌ Debug: " if "CuDNN (v" in line else "│ ") + line)
        result += ["└ @ cuDNN ~/pkg/src/cuDNN.jl:140"] if line.startswith("Process=") else []
    return result


def no_blank_lines(lines, _):
    return [line for line in lines if line]


def double_spaced(lines, _):
    return [piece for line in lines for piece in (line, "")]


def prefixed(template):
    def form(lines, _):
        return [
            template.format(n=n, ms=n * 7 % 1000, s=n // 9 % 60, hex=hex(n * 2654435761)) + line
            for n, line in enumerate(lines, 1)
        ]

    form.__name__ = f"prefixed({template!r})"
    return form


def enclosed(before, after, escape=lambda line: line):
    def form(lines, _):
        return [before + escape(line) + after.format(n=n) for n, line in enumerate(lines)]

    form.__name__ = f"enclosed({before!r})"
    return form


def markdown_escaped(lines, _):
    return [re.sub(r"([]_*[])", r"\\\1", line) for line in lines]


def log_levels(lines, random):
    return [f"{random.choice(['INFO', 'ERROR'])} train: {line}" for line in lines]


def coloured(lines, _):
    return [f"\x1b[1;31m{line}\x1b[0m" for line in lines]


def padded(lines, _):
    return [line.ljust(160) for line in lines]


def no_break_spaces(lines, _):
    return [re.sub(" {2,}", lambda run: "\u00a0" * len(run[0]), line) for line in lines]


def html_escaped(lines, _):
    return [html.escape(line) for line in lines]


def docker(lines, random):
    size = random.choice([50, 16384])
    return [
        json.dumps(
            {"log": (line + "\n")[at : at + size], "stream": "stderr", "time": "2026-03-02T10:00Z"},
            separators=(",", ":"),
        )
        for line in ["", *lines]
        for at in range(0, len(line) + 1, size)
    ]


def kubernetes(lines, random):
    size = random.choice([170, 16384])
    return [
        f"2026-03-02T10:00:00.1Z stderr {'P' if at + size < len(line) else 'F'} "
        + line[at : at + size]
        for line in lines
        for at in range(0, max(len(line), 1), size)
    ]


LABELS = [
    prefixed(template)
    for template in (
        " 3: ",
        "[default0]:",
        "[1,12]<stderr>:",
        "\x1b[36mtrainer-1  | \x1b[0m",
        "(Worker pid=123456, ip=10.0.0.7) ",
    )
]
STAMPS = [
    prefixed(template)
    for template in (
        "2026-03-02T10:00:{s:02}.{ms:03}0000Z ",
        "[10:00:{s:02}] ",
        "Mar  2 10:00:{s:02} node7 python[4242]: ",
        "#12 {s}.{ms:03} ",
        "[+{ms}ms] ",
        "2026-03-02 10:00:{s:02},{ms:03} - INFO - ",
    )
]
QUOTES = [prefixed(template) for template in ("> ", "    # ", "// ", "{n} ", "{n:6}\t", "{n}:")]

# In the order in which they can happen to a log; a mix takes at most one of each.
STAGES = [
    [windows_pointers],
    [flat],
    [with_cublas],
    [callback, julia, after_progress_bar],
    [with_chatter],
    [coloured],
    LABELS,
    [docker, kubernetes, *STAMPS],
    [no_blank_lines, double_spaced],
    [*QUOTES, prefixed("{hex} ")],
    [padded, no_break_spaces, html_escaped],
]
ALONE = [
    markdown_escaped,
    log_levels,
    prefixed("{n} {n}0 "),
    enclosed("#033[34m", "#033[0m"),
    enclosed("", "^M"),
    enclosed("| ", " |"),
    enclosed('    "', '\\n",', lambda line: line.replace('"', '\\"')),
    enclosed('{"textPayload":"', '","id":"{n}"}}', lambda line: line.replace('"', '\\"')),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
