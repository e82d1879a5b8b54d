"""Every command and its Python form, as whole processes, on a small and a large input.

python -m benchmarks.commands [WORD ...] times the jobs with any of these words in their names. Each is
compared with a script that reads the same file and runs one backtest on stock backtrader.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.synthetic import write_minute_bars
from benchmarks.timing import print_table, whole_process

BARS = {"small": 4_320, "large": 100_800}
STOCK = """
import sys, numpy as np, pandas as pd
from benchmarks.peers import stock_backtrader
frame = pd.read_csv(sys.argv[1], sep="\\t").rename(columns=lambda name: name.strip("<>").lower())
frame.index = pd.to_datetime(frame.pop("date") + " " + frame.pop("time"))
stock_backtrader(frame, 80 * np.sign(frame.close - frame.close.rolling(12).mean()).fillna(0).to_numpy())()
"""
LEVELS = {"orders.stop_level": (5, 200, 5), "orders.take_level": (8, 200, 8)}
EXITS = {"exits.break_even.after": 5, "exits.time.bars": 30, "exits.partial.at": 4}
MA, LEARNER = {"signals": "ma"}, {"signals": "mlp:features=[change,range,rsi:14]"}
JOBS = {
    "run": ("run", MA),
    "run on backtrader": ("run", MA | {"engine": "backtrader"}),
    "run, with a report": ("run", MA | {"report": "report.html"}),
    "run, exit rules": ("run", MA | {"settings": EXITS}),
    "run, a session's end": ("run", MA | {"settings": {"exits.session.hour": 21}}),
    "run, a basket of three": ("run", MA | {"symbols": "AUDUSD,EURUSD,GBPUSD"}),
    "run, a learner with features": ("run", LEARNER),
    "scores": ("scores", MA),
    "evaluate": ("evaluate", MA),
    "next": ("next", MA),
    "optimize, 1,000 levels": ("optimize", MA | {"ranges": LEVELS}),
    "optimize, with a report": ("optimize", MA | {"ranges": LEVELS, "report": "search.html"}),
    "optimize, 200 periods": ("optimize", MA | {"ranges": {"signals.ma.period": (2, 201, 1)}}),
    "optimize, 200 spreads": ("optimize", MA | {"ranges": {"account.spread": (0.1, 20, 0.1)}}),
    "optimize, 100 swap mark-ups": ("optimize", MA | {"ranges": {"account.swap_markup": (0.1, 10, 0.1)}}),
    "optimize, 200 sizes": ("optimize", MA | {"ranges": {"money.lots": (0.01, 2, 0.01)}}),
    "optimize, 200 trailing periods": (
        "optimize",
        MA | {"settings": {"trailing.kind": "ma"}, "ranges": {"trailing.period": (2, 201, 1)}},
    ),
    "optimize, 200 exits": ("optimize", MA | {"settings": EXITS, "ranges": {"exits.time.bars": (1, 200, 1)}}),
    "optimize, genetic, 500 passes": (
        "optimize",
        MA | {"ranges": LEVELS, "method": "genetic", "passes": 500},
    ),
    "optimize, TPE, 200 passes": ("optimize", MA | {"ranges": LEVELS, "method": "tpe"}),
    "walkforward": ("walkforward", MA | {"ranges": LEVELS, "train": 1 / 3, "test": 1 / 3}),
    "scout, three symbols": ("scout", MA | {"symbols": "AUDUSD,EURUSD,GBPUSD", "ranges": LEVELS}),
}
FUNCTIONS = {"run": "backtest", "scores": "score", "next": "next_orders"}


def as_words(options: dict) -> list[str]:
    words = []
    for key, value in options.items():
        if key == "settings":
            words += [word for name, own in value.items() for word in ("--set", f"{name}={own}")]
        elif key == "ranges":
            words += [
                word
                for name, own in value.items()
                for word in ("--range", f"{name}={':'.join(map(str, own))}")
            ]
        else:
            words += ["--signal" if key == "signals" else f"--{key}", str(value)]
    return words


def as_script(command: str, options: dict) -> str:
    given = {key: value for key, value in options.items() if key != "report"}
    function = FUNCTIONS.get(command, command)
    script = f"import btwizard as bw; result = bw.{function}(None, **{given!r}); print(result)"
    return script + (f"; bw.write_report(result, {options['report']!r})" if "report" in options else "")


def timed(words: list[object], folder: Path) -> float:
    """Compiled code is kept from earlier runs, and scores and states are not."""
    for kept in (folder / "cache" / "scores", folder / "kept"):
        shutil.rmtree(kept, ignore_errors=True)
    (folder / "kept").mkdir()
    places = {"BTWIZARD_CACHE_DIR": folder / "cache", "PYTHONPATH": Path(__file__).parents[1]}
    return whole_process(
        [sys.executable, *words], cwd=folder, env=os.environ | places, stderr=subprocess.DEVNULL
    )[0]


def both_forms(command: str, options: dict, size: str, folder: Path) -> list[float]:
    options = options | {"data": f"{size}_{'{symbol}' if 'symbols' in options else 'EURUSD'}.csv"}
    # The made-up prices are not those of the pair's history.
    options["settings"] = {"account.deposit": 1e7, "read.check_prices": "false"} | options.get("settings", {})
    if command == "walkforward":
        options |= {key: round(options[key] * BARS[size]) for key in ("train", "test")}
    options |= {"state": "kept/state"} if command == "next" else {}
    forms = ["-m", "btwizard", command, *as_words(options)], ["-c", as_script(command, options)]
    if size == "small":
        timed(forms[0], folder)
    return [timed(form, folder) for form in forms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    words = parser.parse_args().words
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size, count in BARS.items():
            for seed, symbol in enumerate(("EURUSD", "GBPUSD", "AUDUSD"), 1):
                write_minute_bars(folder / f"{size}_{symbol}.csv", count / 1440 / 260, seed)
        stock = {size: timed(["-c", STOCK, f"{size}_EURUSD.csv"], folder) for size in BARS}

        def row(name: str) -> list[str]:
            taken = [(size, seconds) for size in BARS for seconds in both_forms(*JOBS[name], size, folder)]
            return [name, *(f"{seconds / stock[size]:.2f}" for size, seconds in taken)]

        print(f"Stock backtrader takes {stock['small']:.1f} s and {stock['large']:.1f} s.\n")
        header = [
            "Job",
            *(f"{count:,} bars: {form}" for count in BARS.values() for form in ("command", "Python")),
        ]
        print_table(header, (row(name) for name in JOBS if any(word in name for word in words)))


if __name__ == "__main__":
    main()
