"""What each of FinAgent's modules adds to the share of a planted edge that it captures.

python -m benchmarks.ablation [--series N]
"""

import argparse
from typing import Any

from benchmarks.planted import FIRST_SEED, captured
from benchmarks.timing import print_table
from btwizard.learning.planted import Kind
from btwizard.progress import progress
from btwizard.signals.finagent.constants import MODULES

KINDS: tuple[Kind, ...] = ("linear", "lag", "product", "flip")

FORMS: dict[str, dict[str, Any]] = {
    "every module": {},
    **{f"no `{module}`": {module: False} for module in MODULES},
    "`market_analysis` alone": {module: module == "market_analysis" for module in MODULES},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=3, help="series of each kind")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().series)
    rows = []
    with progress("Learning", len(FORMS) * len(KINDS)) as advance:
        for name, settings in FORMS.items():
            rows.append([name])
            for kind in KINDS:
                # The patterns would find `product` whatever the modules did.
                rows[-1].append(captured("finagent", seeds, {"kind": kind}, settings | {"patterns": False}))
                advance(1)
    print(f"Share of the edge captured: the mean (and the worst) of {len(seeds)} series\n")
    print_table(["Form", *KINDS], rows)


if __name__ == "__main__":
    main()
