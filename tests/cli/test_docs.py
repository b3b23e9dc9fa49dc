"""The manual against the program."""

import re
import subprocess
import sys

import pytest

import examples
from support import CORPUS, ROOT, corpus_logs, run, summary

COVERAGE = (ROOT / "docs/coverage.md").read_text()


def test_coverage_page_is_up_to_date():
    assert (
        subprocess.check_output([sys.executable, ROOT / "scripts/coverage.py"], text=True)
        == COVERAGE
    )


def test_rows_marked_as_run_are_in_what_the_gpu_tests_replay():
    used = "".join(path.read_text() for path in (ROOT / "tests/programs").glob("*.c"))
    for name in corpus_logs("h100", "h200", "graphs"):
        used += " ".join(f"{function}(" for function in summary(CORPUS / name)["functions"])
    for name in corpus_logs("graphs") + ["h200/conv3d_half.log.zst"]:
        text = subprocess.check_output(["zstd", "-dc", CORPUS / name], text=True)
        used += " ".join(set(re.findall(r"OPERATION_\w+_DESCRIPTOR", text)))
    rows = re.findall(r"^\| `(\w+)` \|.* Yes \|$", COVERAGE, flags=re.M)
    assert len(rows) > 70
    assert [
        row for row in rows if f"{row}(" not in used and f"OPERATION_{row}_DESC" not in used
    ] == []


def test_every_option_is_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    for command in re.findall(r"^  (\w+) ", run("--help").stdout, flags=re.M):
        assert f"`{command} " in manual
        for option in re.findall(
            r"^  (?:-\w, )?(--[\w-]+)", run(command, "--help").stdout, flags=re.M
        ):
            assert f"`{option}" in manual


def anchors(page):
    """The names that GitHub gives to the headings."""
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", text, flags=re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page",
    [*examples.PAGES, ROOT / "tests/inputs/README.md"],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchors(target).count(anchor) == 1, f"{name}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_pages_that_the_source_names_exist():
    layers = [folder for folder in ROOT.iterdir() if not folder.name.startswith(("build", "."))]
    source = "".join(path.read_text() for layer in layers for path in layer.glob("**/*.[ch]"))
    named = set(re.findall(r"docs/[\w-]+\.md", source))
    assert named and [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in examples.PAGES if "```console" in page.read_text()],
    ids=lambda page: page.name,
)
def test_sessions_print_what_they_show(tmp_path, page):
    examples.check_sessions(page, tmp_path, with_gpu=False)


def example_lines():
    lines = {line for page in examples.PAGES for line in examples.shell_lines(page)}
    return sorted(
        lines
        | set(
            re.findall(
                r'"  (cudnnlog .*?)\\n"',
                "".join(path.read_text() for path in (ROOT / "cli").glob("*.c")),
            )
        )
    )


@pytest.mark.parametrize("line", example_lines())
def test_examples_run_or_lack_only_a_gpu(tmp_path, line):
    examples.prepare(tmp_path)
    line = line.replace("--free-memory-from 873", "--free-memory-from 16")
    done = examples.run_line(tmp_path, line, CUDA_VISIBLE_DEVICES="")
    needs_gpu = re.match("cudnnlog (replay|reduce|diff --bench) (?!--dry-run)", line)
    if "--tensors" in line and "built with CUDA" not in run("--version").stdout:
        assert done.returncode == 125 and "--tensors needs" in done.stderr
        return
    assert done.returncode == (3 if needs_gpu else 1 if " diff " in line else 0), done.stderr


def test_every_rule_is_in_the_manual():
    rules = re.findall(r'{"([\w-]+)", SEVERITY', (ROOT / "analysis/findings/rules.c").read_text())
    manual = (ROOT / "docs/findings.md").read_text()
    assert sorted(re.findall(r"^\| `([a-z-]+)` \|", manual, flags=re.M)) == sorted(rules)
