"""A million passes from the command line, with both luck figures and the CSV file: time and peak memory.

BTWIZARD_MARKET_DIR=... python -m benchmarks.million
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.timing import market_file, print_table

LIMIT = 2e9
RANGES = {
    "orders.threshold_open": "5:50:5",
    "orders.threshold_close": "5:50:5",
    "orders.price_level": "-45:45:10",
    "orders.stop_level": "20:200:20",
    "orders.take_level": "20:200:20",
    "orders.expiration": "1:5:1",
    "signals.ma.invert": "false,true",
}


def peak_bytes(process):
    """Wait for the process, and give the most memory that it held."""
    if sys.platform == "win32":
        watched, peak = psutil.Process(process.pid), 0
        while process.poll() is None:
            peak = watched.memory_info().peak_wset
            time.sleep(0.1)
        return peak
    import resource

    process.wait()
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main():
    command = [sys.executable, "-m", "btwizard", "optimize", "--json", "--forward", "quarter"]
    command += ["--data", str(market_file("bars/EURUSD_D1.csv"))]
    command += [word for kind in ("ma", "rsi", "macd") for word in ("--signal", kind)]
    command += [word for key, text in RANGES.items() for word in ("--range", f"{key}={text}")]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        began = time.perf_counter()
        process = subprocess.Popen([*command, "--out", str(Path(folder) / "passes.csv")], stdout=printed)
        peak, whole = peak_bytes(process), time.perf_counter() - began
        if process.returncode:
            sys.exit(process.returncode)
        printed.seek(0)
        found = json.load(printed)
    print_table(
        ["Measure", "Value"],
        [
            ("Passes", f"{found['passes']:,}"),
            ("Bars a pass", f"{found['data']['bars']:,}"),
            ("Trials, and as independent", "{trials:,} and {effective_trials:,}".format(**found["luck"])),
            ("Deflated Sharpe ratio", f"{found['deflated_sharpe']:.3f}"),
            ("Probability of overfitting", f"{found['pbo']:.3f}"),
            ("Seconds for the passes", f"{found['seconds']:.0f}"),
            ("Seconds in all", f"{whole:.0f}"),
            ("Peak memory", f"{peak / 1e9:.2f} GB"),
        ],
    )
    if peak >= LIMIT:
        sys.exit(f"That is not under {LIMIT / 1e9:g} GB.")


if __name__ == "__main__":
    main()
