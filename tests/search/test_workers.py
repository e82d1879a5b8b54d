import multiprocessing
import subprocess
import sys

import pandas as pd
import pytest

import btwizard as bw
from btwizard.search.optimizing import optimize
from tests.search.toys import Dying, Exiting, Raising, options

RANGES = {"orders.threshold_open": (10, 80, 10)}


@pytest.mark.parametrize(
    ("wrapper", "jobs", "cause"),
    [
        (Raising, 1, "AwkwardError: no luck"),
        (Exiting, 1, "SystemExit: 3"),
        (Raising, 2, "AwkwardError: no luck"),
        (Dying, 2, "its worker died, with exit code 7"),
    ],
)
def test_a_pass_that_fails_ends_the_search_and_is_named(wrapper, jobs, cause):
    with pytest.raises(bw.WizardError, match=f"^The pass with orders.threshold_open=40 failed: {cause}"):
        optimize(None, RANGES, **options(settings={"wrapper": wrapper}, jobs=jobs))
    assert not multiprocessing.active_children()


def test_a_class_that_workers_cannot_import_runs_in_this_process():
    class Local(bw.WizardStrategy):
        pass

    search = optimize(None, RANGES, **options(settings={"wrapper": Local}, jobs=2))
    assert search.engine == "backtrader"
    pd.testing.assert_frame_equal(search.passes, optimize(None, RANGES, **options()).passes)


def test_a_script_with_no_main_guard_is_told_to_add_one(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "from btwizard.search.optimizing import optimize\n"
        "optimize(None, {'seed': [0]}, signals='ma', start='2024', engine='backtrader', jobs=2)\n"
    )
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert 'search under `if __name__ == "__main__":`' in ended.stderr.splitlines()[-1]
