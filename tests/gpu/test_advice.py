"""The lines of Python and the variables that the summary recommends exist, and they help."""

import os
import re
import subprocess
import sys

import advised_programs

from support import ROOT, needs, run, summary


def in_advice(pattern):
    """What the pattern matches in the strings of the rules."""
    code = "".join(path.read_text() for path in (ROOT / "analysis/findings").iterdir())
    found = set(re.findall(pattern, re.sub(r'"\s*\n\s*"', "", code)))
    assert found
    return sorted(found)


def python(program, **variables):
    words = [sys.executable, "-c", program]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@needs("torch")
def test_following_the_advice_mends_a_pytorch_program(tmp_path):
    logs = tmp_path / "logs"
    done = run("record", "-o", logs, "--", sys.executable, advised_programs.__file__, tmp_path)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert [row[0] for row in rows] == list(advised_programs.CASES), done.stderr
    for name, process, status in rows:
        case, console = advised_programs.CASES[name], tmp_path / f"{name}.txt"
        assert status == "0", name + console.read_text()
        finding = summary(*logs.glob(f"cudnn-{process}.*"), console)["findings"][0]
        assert finding["rule"] == case.rule and case.advice in finding["advice"], (name, finding)


@needs("torch")
def test_pytorch_has_what_the_advice_names():
    names = "\n".join(in_advice(r"`(?:with )?(torch(?:\.\w+)+)"))
    python(f"""
import mmap, torch
{names}
with open(torch.__path__[0] + "/lib/libtorch_cuda.so") as file:
    library = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
for variable in {in_advice(r"TORCH_CUDNN_[A-Z0-9_]+")}:
    assert library.find(variable.encode()) >= 0, variable
""")


@needs("jax")
def test_jax_takes_what_the_advice_names():
    names = "\n".join(in_advice(r"`((?:jax|jnp)(?:\.\w+)+)"))
    # XLA stops at a flag that it does not know.
    python(
        f"""
import jax, jax.numpy as jnp
{names}
q, lengths = jnp.ones((1, 8, 2, 8)), jnp.array([5])
jax.jit(jax.nn.dot_product_attention, static_argnames="implementation")(
    q, q, q, query_seq_lengths=lengths, key_value_seq_lengths=lengths, implementation="xla")
assert jax.devices("gpu")[0].memory_stats()["pool_bytes"] < 1 << 30
assert not jax.config.jax_enable_compilation_cache
""",
        XLA_FLAGS=" ".join(in_advice(r"--xla_\w+=\w+")),
        XLA_PYTHON_CLIENT_PREALLOCATE="false",
        JAX_ENABLE_COMPILATION_CACHE="false",
    )
