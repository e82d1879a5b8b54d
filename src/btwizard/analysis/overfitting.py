"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

Every split and every trial is counted. A million trials make 26 billion Sharpe ratios, so the loops are
compiled, and each half of the blocks has its sums tabled: a split then costs one addition.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np

from btwizard.arrays import Floats, Ints
from btwizard.jit.disk_cache import cache_compiled
from btwizard.progress import progress

_TILE = 128
_CHUNK = 64 * _TILE


def _compiled(loop: Callable[..., Any]) -> Any:
    return cache_compiled(numba.njit(error_model="numpy", nogil=True)(loop))


def overfitting_probability(blocks: Floats, trials: Ints, jobs: int = 1) -> float | None:
    """The share of splits whose best trial in training ranks no higher than the median in the other blocks.

    A row of `blocks` has the sums of a pass's returns in each block, then the sums of their squares. `trials`
    are the rows that take part. Trials are ranked by Sharpe ratio, and equals share their ranks.
    """
    if len(trials) < 2:
        return None
    splits = _splits(blocks.shape[1] // 2)
    chunks = [trials[first : first + _CHUNK] for first in range(0, len(trials), _CHUNK)]
    with ThreadPoolExecutor(jobs) as threads, progress("Weighing luck", 2 * len(chunks)) as advance:

        def over_chunks(work: Callable[[Ints], Any]) -> Any:
            for done in threads.map(work, chunks):
                advance(1)
                yield done

        # Splits are in order, so the one that trains on a split's test blocks is at the mirrored place.
        best, tested = np.full(len(splits), -np.inf, np.float32), np.zeros(len(splits), np.float32)
        for chunk_best, chunk_tested in over_chunks(lambda chunk: _winners(blocks[chunk], splits)):
            tested = np.where(chunk_best > best, chunk_tested, tested)
            best = np.maximum(best, chunk_best)
        leads = sum(over_chunks(lambda chunk: _leads(blocks[chunk], splits, tested[::-1].copy())))
    return float(np.mean(leads <= 0))


@cache
def _splits(blocks: int) -> Ints:
    """A row for each choice of half the blocks: as bits, those of the first half and those of the second."""
    masks = np.flatnonzero(np.bitwise_count(np.arange(2**blocks)) == blocks // 2)
    return np.column_stack([masks % 2 ** (blocks // 2), masks >> blocks // 2])


@_compiled
def _tabulate(blocks: Any, first: int, half: int, tables: Any) -> None:
    """For each quarter of the columns, the sum of every subset of them."""
    for trial in range(min(_TILE, len(blocks) - first)):
        for table in range(4):
            for bit in range(half):
                tables[table, 1 << bit, trial] = blocks[first + trial, table * half + bit]
    for table in range(4):
        for mask in range(3, 1 << half):
            rest = mask & (mask - 1)
            for trial in range(_TILE if rest else 0):
                tables[table, mask, trial] = tables[table, rest, trial] + tables[table, mask - rest, trial]


@numba.njit(error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[untyped-decorator]
def _score(tables: Any, low: int, high: int, trial: int) -> Any:
    """It rises with the Sharpe ratio, and needs no square root."""
    total = tables[0, low, trial] + tables[1, high, trial]
    return total * abs(total) / (tables[2, low, trial] + tables[3, high, trial] + np.float32(1e-36))


@_compiled
def _winners(blocks: Any, splits: Any) -> tuple[Any, Any]:
    """For each split, the best score in training, and that trial's score in the test."""
    half, count = blocks.shape[1] // 4, len(splits)
    tables = np.zeros((4, 1 << half, _TILE), np.float32)
    best, tested = np.full(count, -np.inf, np.float32), np.zeros(count, np.float32)
    for first in range(0, len(blocks), _TILE):
        _tabulate(blocks, first, half, tables)
        size = min(_TILE, len(blocks) - first)
        for split in range(count):
            low, high, highest, beaten = splits[split, 0], splits[split, 1], best[split], False
            for trial in range(size):
                beaten |= _score(tables, low, high, trial) > highest
            for trial in range(size if beaten else 0):
                score = _score(tables, low, high, trial)
                if score > best[split]:
                    best[split] = score
                    tested[split] = _score(
                        tables, splits[count - 1 - split, 0], splits[count - 1 - split, 1], trial
                    )
    return best, tested


@_compiled
def _leads(blocks: Any, splits: Any, scores: Any) -> Any:
    """For each split, the trials that score less than its entry in `scores`, less those that score more."""
    half = blocks.shape[1] // 4
    tables, leads = np.zeros((4, 1 << half, _TILE), np.float32), np.zeros(len(splits), np.int64)
    for first in range(0, len(blocks), _TILE):
        _tabulate(blocks, first, half, tables)
        size = min(_TILE, len(blocks) - first)
        for split in range(len(splits)):
            low, high, winner, lead = splits[split, 0], splits[split, 1], scores[split], np.int32(0)
            for trial in range(size):
                score = _score(tables, low, high, trial)
                lead = np.int32(lead + np.int32(score < winner) - np.int32(score > winner))
            leads[split] += lead
    return leads
