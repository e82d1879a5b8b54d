"""Taking a book through one bar: swap, the jump to the open, the move to the close, and expiry."""

import math
from collections.abc import Sequence

from btwizard.trading import costs, fills, paths
from btwizard.trading.book import Book, Ticket
from btwizard.trading.records import BEST, WORST, Leg, PricedBar


def trade_bar(book: Book, bar: PricedBar, legs: Sequence[Leg]) -> None:
    book.bar = bar
    if book.position.side:
        costs.charge_swap(bar, book.position)
    _expire(book, bar.time)
    for ticket in book.live():
        fills.grow_older(ticket, bar)
    for leg in legs:
        if book.position.side or book.tickets:
            book.settle(leg.open, leg.open_spread)
            _Move(book, leg).run()
    _expire(book, bar.next_time)


def _expire(book: Book, time: int) -> None:
    for ticket in book.live():
        lapsed = fills.has_lapsed(book.terms, ticket, time) or (ticket.age and time > ticket.valid_until)
        if lapsed and ticket.fate is None:
            book.end(ticket, "expired")


class _Move:
    """The price's move through one leg."""

    def __init__(self, book: Book, leg: Leg) -> None:
        self.book, self.leg = book, leg
        self.bid = leg.open
        self.came = 0
        """The way by which the move reached the position's entry; 0 if it was open before."""
        self.guessing = False
        # A path has pull-backs only as seen from the open, so a stop that goes live later waits.
        self.trailing = [ticket for ticket in book.live() if ticket.trail or ticket.trail_share]
        self._pull(self.trailing, leg.open)
        self.lower, self.upper = self._watch()

    def run(self) -> None:
        book, leg, first_levels = self.book, self.leg, (-math.inf, math.inf)
        down, up = leg.low <= self.lower, leg.high >= self.upper
        if down != up and not self.trailing:
            # With one level in range, what happens first needs no path.
            first_levels = self.lower, self.upper
            self._touch(1 if up else -1)
        if self.trailing or leg.low <= self.lower or leg.high >= self.upper:
            self.guessing = bool(self.trailing) or fills.depends_on_path(
                leg, self.lower, self.upper, self.came
            )
            if self.guessing or book.tickets:
                self._follow(self._path(first_levels))
            else:
                self._touch(1 if leg.high >= self.upper else -1)
        if book.position.side:
            costs.note_best(book.position, fills.best_price(book.position, leg, self.came))
            self._pull([ticket for ticket in book.live() if ticket.trail or ticket.trail_share], leg.close)

    def _pull(self, tickets: list[Ticket], bid: float) -> None:
        for ticket in tickets:
            ticket.follow(fills.quote(ticket.side, bid, self.leg.spread))

    def _watch(self) -> tuple[float, float]:
        """The nearest bids below and above at which something happens. It notes the position's trough."""
        book, leg, position = self.book, self.leg, self.book.position
        lower, upper = -math.inf, math.inf
        if position.side:
            worst = fills.worst_price(position, leg)
            barrier = costs.loss_barrier(book.terms, book.bar, position, book.cushion(), worst)
            lower, upper = fills.exit_bids(position, barrier, leg)
        for ticket in book.live():
            if fills.approach(ticket) < 0:
                lower = max(lower, fills.entry_bid(ticket, leg))
            else:
                upper = min(upper, fills.entry_bid(ticket, leg))
        if position.side:
            worst = costs.cut_off(position, worst, lower if position.side > 0 else upper + leg.spread)
            costs.note_worst(position, worst)
            book.ledger.note_trough(book.equity_at(worst))
            position.guessed |= self.guessing
        return lower, upper

    def _touch(self, way: int) -> None:
        held = self.book.position
        self.bid, spread = fills.touch(self.leg, self.upper if way > 0 else self.lower, way, self.bid)
        self.book.settle(self.bid, spread)
        if self.book.position is not held:
            self.came = way
        self.lower, self.upper = self._watch()

    def _follow(self, path: list[float]) -> None:
        self.book.position.guessed |= self.guessing
        for point in path:
            while not self.lower < point < self.upper:
                self._touch(-1 if point <= self.lower else 1)
            self.bid = point
            if self.trailing:
                self._pull(self.trailing, point)
                self.lower, self.upper = self._watch()

    def _path(self, first_levels: tuple[float, float]) -> list[float]:
        """What is left of the path after it has touched `first_levels`."""

        def rest(count: int) -> list[float]:
            start = paths.first_touch(points, 0, count, *first_levels)
            return points[start % count : count]

        points, terms = [0.0] * paths.MAX_POINTS, self.book.terms
        if terms.intrabar not in (WORST, BEST):
            return rest(paths.draw_path(points, terms, self.leg))
        low_first, high_first = (rest(paths.corners(points, self.leg, low)) for low in (True, False))
        equities = self._equity_after(low_first), self._equity_after(high_first)
        return high_first if paths.takes_high_first(terms, *equities) else low_first

    def _equity_after(self, path: list[float]) -> float:
        trial = _Move(self.book.twin(), self.leg)
        trial.bid = self.bid
        trial._follow(path)
        return trial.book.equity_at(fills.quote(-trial.book.position.side, self.leg.close, self.leg.spread))
