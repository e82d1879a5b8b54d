"""Compiled code that is damaged on disk is compiled again."""

import os
import subprocess
import sys

import pytest

import btwizard as bw
from btwizard.engines.compiled import ahead

NUMBA = """
import numba
from btwizard.jit.disk_cache import cache_compiled

triple = cache_compiled(numba.njit(lambda value: 3 * value))
print(triple(2), sum(triple.stats.cache_hits.values()))
"""
JAX = """
import btwizard as bw

print(bw.score(signals=[{"kind": "mlp", "warm_up": 1}], end="1999-02-01", seed=int(input())).vote.any())
"""


def run(folder, script, typed=""):
    if not (path := folder / "script.py").exists():
        path.write_text(script)
    caches = {"NUMBA_CACHE_DIR": str(folder / "cache"), "BTWIZARD_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, path], input=typed, env=os.environ | caches, capture_output=True, text=True
    )
    assert done.stderr == ""
    return done.stdout.split()


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda content: content[:30]), ("nbi", flipped), ("nbc", lambda _: b""), ("nbc", flipped)],
)
def test_numbas(tmp_path, suffix, damage):
    run(tmp_path, NUMBA)
    (entry,) = tmp_path.rglob(f"*.{suffix}")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(tmp_path, NUMBA) for _ in range(2)] == [["6", "0"], ["6", "1"]]


def test_jaxs(tmp_path):
    run(tmp_path, JAX, "0")
    (entry,) = tmp_path.rglob("jit_*kernel*-cache")
    entry.write_bytes(b"damaged")
    assert run(tmp_path, JAX, "1") == ["True"]
    assert entry.stat().st_size > 1000


@pytest.mark.parametrize("python", [sys.executable, "no such program"])
def test_the_rules_are_compiled_ahead_once_and_a_failure_costs_nothing(python, tmp_path, monkeypatch):
    monkeypatch.setenv("BTWIZARD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "executable", python)
    monkeypatch.setattr(ahead, "usable_cores", lambda: 2)
    monkeypatch.setattr(ahead, "_KERNEL", "not imported")
    codes = []
    for _ in range(2):
        with ahead.compiling_ahead(bw.assemble().members):
            ahead.wait_for_compiler()
            codes.append([compiler.returncode for compiler in ahead._compilers])
    assert codes == [[0] * (python != "no such program"), []]
