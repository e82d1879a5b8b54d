"""Which passes a rule's `check` refuses, and how often it is asked."""

import pytest

import btwizard as bw
from btwizard.search.pass_specs import PassSpecs
from btwizard.search.space import Space
from btwizard.spec.markets import load_market
from tests.search.toys import options

RANGES = {"orders.stop_level": [20, 40, 60], "orders.take_level": [30, 50]}
ASKED = []


class Undeclared(bw.MoneyRule):
    def check(self, instrument, orders):
        ASKED.append((orders.stop_level, orders.take_level))
        if orders.stop_level == 40:
            raise bw.WizardError("Not 40.")

    def lots(self, entry):
        return 0.1


class Declared(Undeclared):
    check_reads = ("stop_level",)
    check = Undeclared.check


class Inheriting(Declared):
    pass


class DeclaringForAnother(Undeclared):
    check_reads = ()


class Overriding(Declared):
    def check(self, instrument, orders):
        super().check(instrument, orders)
        if orders.take_level == 30:
            raise bw.WizardError("Not 30.")


class Misspelt(Undeclared):
    check_reads = ("stop_levl",)
    check = Undeclared.check


@pytest.mark.parametrize(
    ("rule", "checks", "refused"),
    [
        (Undeclared, 6, [2, 3]),
        (Declared, 3, [2, 3]),
        (Inheriting, 3, [2, 3]),
        (DeclaringForAnother, 6, [2, 3]),
        (Overriding, 6, [0, 2, 3, 4]),
    ],
)
def test_a_rule_is_checked_once_for_each_value_of_the_keys_that_it_reads(rule, checks, refused):
    space = Space.of(bw.assemble(**options(settings={"money.kind": rule})), RANGES)
    specs = PassSpecs(space, load_market(space.spec))
    # The strategy is checked with its own orders too, as it is built.
    environment, _ = specs.at([0, 0])
    ASKED.clear()
    for _ in range(2):
        assert sorted(specs.refusals(environment, space.grid(), None)) == refused
    assert len(ASKED) == checks


def test_a_declared_key_that_orders_lack_is_an_error():
    with pytest.raises(bw.WizardError, match=r"Misspelt\.check_reads.*Did you mean 'stop_level'"):
        bw.optimize(None, RANGES, **options(settings={"money.kind": Misspelt}, engine="backtrader", jobs=1))
