import numpy as np
import pytest

import btwizard as bw
from btwizard.trading.readings import deadlines


@pytest.mark.parametrize(
    "given", [{}, {"hour": 21.5, "until": 7}, {"hour": 3, "until": 22, "weekend": False}]
)
@pytest.mark.parametrize("step", [7, 60, 1440])
def test_a_sessions_deadlines_are_those_of_asking_on_every_bar(given, step):
    kind = bw.exit_rule("session").rule_class()
    times = np.datetime64("2024-02-26", "s") + np.arange(3000) * np.timedelta64(step, "m")
    asked_each_time = type("Subclass", (kind,), {})
    assert deadlines([kind(**given)], times).tolist() == deadlines([asked_each_time(**given)], times).tolist()
