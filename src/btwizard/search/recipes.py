"""From a point to what its pass is made of. Each part is built and checked once, however many share it."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from btwizard.arrays import Ints
from btwizard.errors import WizardError
from btwizard.search.axes import Axis, Role
from btwizard.search.space import Point, Space
from btwizard.search.tasks import Stage
from btwizard.signal.composition import Composition, Voter
from btwizard.spec.market_data import MarketData, load_market
from btwizard.spec.rules import RuleSpec
from btwizard.spec.strategy import changed
from btwizard.trading.plugins import StrategyRule
from btwizard.trading.settings import Orders

Made = TypeVar("Made")
_MARKET_KEYS = ("symbol", "data", "read", "instrument")
_STAGES_KEPT = 32
_PARTS_KEPT = 2**14
_PLAN_FLAGS = {"unit": ("in_atr", "atr"), "expiration_unit": ("calendar", "calendar")}


class ClashError(WizardError):
    """Settings that are each allowed, but not together. Their pass is skipped."""


class Rule(NamedTuple):
    choice: RuleSpec
    built: StrategyRule


class Recipe(NamedTuple):
    """All of a pass but its thresholds and levels."""

    stage: Stage
    signals: Composition
    orders: Orders
    money: Rule
    trailing: Rule


class _Part(Generic[Made]):
    """Something that depends on a few of the axes alone."""

    def __init__(
        self, space: Space, owns: Callable[[Axis], bool], make: Callable[[Any], Made], kept: int = _PARTS_KEPT
    ) -> None:
        self._space, self._make = space, make
        self._columns = [column for column, axis in enumerate(space.axes) if owns(axis)]
        self._made = lru_cache(kept)(self._make_at)

    def at(self, point: Point) -> Made:
        return self._made(tuple([point[column] for column in self._columns]))

    def _make_at(self, places: tuple[int, ...]) -> Made:
        point: Any = dict(zip(self._columns, places, strict=True))
        return self._make(self._space.settings_at(point, self._columns))


class _Watched:
    """Stands for the orders, and notes which of them are read."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self.read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        self.read.add(name)
        return getattr(self._orders, name)


class Recipes:
    def __init__(self, space: Space, market: MarketData) -> None:
        self.space, self._spec, self._own_market = space, space.spec, market
        self._market = _Part(space, _changes_bars, self._load, _STAGES_KEPT)
        self._venue = _Part(
            space, lambda axis: axis.role == Role.ENVIRONMENT, self._spec.with_settings, _STAGES_KEPT
        )
        self._stage = lru_cache(_STAGES_KEPT)(Stage)
        self._voters = [
            _Part(space, partial(_is_under, f"signals.{voter.name}"), partial(self._voter, voter.name))
            for voter in self._spec.signals.voters
        ]
        self._orders = _Part(
            space, lambda axis: _is_under("orders", axis) and axis.role != Role.ORDERS, self._cueing
        )
        self._rules = [
            _Part(space, partial(_is_under, group), partial(self._rule, group))
            for group in ("money", "trailing")
        ]
        self._plan = {
            axis.key.removeprefix("orders."): column
            for column, axis in enumerate(space.axes)
            if axis.role == Role.ORDERS
        }
        self._plan_values = {name: _parsed(name, space.axes[column]) for name, column in self._plan.items()}

    def at(self, point: Point) -> Recipe:
        market = self._market.at(point)
        try:
            signals = Composition(tuple([voter.at(point) for voter in self._voters]))
            stage, orders = self._stage(self._venue.at(point), market), self._orders.at(point)
            recipe = Recipe(stage, signals, orders, self._rules[0].at(point), self._rules[1].at(point))
        except WizardError as error:
            raise ClashError(str(error)) from None
        if not signals.active:
            raise ClashError("Every signal is ignored, so nothing would vote.")
        for name in filter(None, (orders.levels_from, orders.size_from)):
            if name not in [voter.name for voter in signals.signals()]:
                raise ClashError(
                    f"Levels or sizes are to come from '{name}', but no signal of that name votes."
                )
        return recipe

    def orders_at(self, recipe: Recipe, point: Point) -> Orders:
        update = {name: self._plan_values[name].item(point[column]) for name, column in self._plan.items()}
        return recipe.orders.model_copy(update=update)

    def plans(self, points: Ints) -> dict[str, Any]:
        """What `Passes.plans` takes."""
        plans = {name: self._plan_values[name][points[:, column]] for name, column in self._plan.items()}
        for name in plans.keys() & _PLAN_FLAGS.keys():
            flag, value = _PLAN_FLAGS[name]
            plans[flag] = plans.pop(name) == value
        return plans

    def refusals(self, recipe: Recipe, points: Ints) -> Iterator[tuple[int, str]]:
        """The place of each of one recipe's passes that its money or trailing rule refuses, and why."""
        watched = _Watched(self.orders_at(recipe, points[0]))
        refusal = _refusal(recipe, cast(Orders, watched))
        # Rules seldom read a searched key, and then one check serves every pass.
        if watched.read <= Orders.model_fields.keys() - self._plan.keys():
            yield from ((row, refusal) for row in range(len(points)) if refusal)
            return
        for row, point in enumerate(points.tolist()):
            if refusal := _refusal(recipe, self.orders_at(recipe, point)):
                yield row, refusal

    def _load(self, settings: dict[str, Any]) -> MarketData:
        return load_market(self._spec.with_settings(settings)) if settings else self._own_market

    def _voter(self, name: str, settings: dict[str, Any]) -> Voter:
        table = {"signals": {name: self._spec.given["signals"][name]}}
        return Voter.from_table(name, changed(table, settings)["signals"][name])

    def _cueing(self, settings: dict[str, Any]) -> Orders:
        return Orders.parse(changed({"orders": dict(self._spec.orders)}, settings)["orders"], "orders")

    def _rule(self, group: Any, settings: dict[str, Any]) -> Rule:
        choice = RuleSpec.of(group, changed({group: self._spec.given[group]}, settings)[group])
        return Rule(choice, choice.rule_class()(**choice.settings))


def _is_under(section: str, axis: Axis) -> bool:
    return axis.key.startswith(f"{section}.")


def _changes_bars(axis: Axis) -> bool:
    return axis.key.partition(".")[0] in _MARKET_KEYS


def _parsed(name: str, axis: Axis) -> Any:
    """The values as `Orders` holds them."""
    if axis.values.dtype.kind in "if":
        return axis.values.astype(int if Orders.model_fields[name].annotation is int else float)
    tables = ({} if value is None else {name: value} for value in axis.values)
    return np.array([getattr(Orders.parse(table), name) for table in tables])


def _refusal(recipe: Recipe, orders: Orders) -> str:
    try:
        for rule in (recipe.money, recipe.trailing):
            rule.built.check(recipe.stage.spec.instrument, orders)
    except WizardError as error:
        return str(error)
    return ""
