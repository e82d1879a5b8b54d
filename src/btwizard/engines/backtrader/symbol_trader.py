"""What `WizardStrategy` keeps for each symbol that it trades."""

from collections.abc import Sequence

from btwizard.engines.backtrader.runner import SettingsWindow
from btwizard.engines.backtrader.symbol_feed import SymbolFeed
from btwizard.errors import WizardError
from btwizard.trading.levels import MARKET_STRADDLE, StopLimits
from btwizard.trading.records import BarVote
from btwizard.trading.trader import Trader, account_view
from btwizard.trading.votes import bar_vote, require_proposals


class SymbolTrader:
    def __init__(self, feed: SymbolFeed, windows: Sequence[SettingsWindow], *, checks_stop: bool) -> None:
        """`backtest` and the searches have checked the stop already, on their whole period."""
        self.feed, self._windows, self._checks_stop = feed, list(reversed(windows)), checks_stop
        self._bars_taken = 0
        self._begin(self._windows.pop())

    def _begin(self, window: SettingsWindow) -> None:
        feed, choices = self.feed, (window.money, window.trailing, *window.exits)
        money, trailing, *exits = rules = [choice.build(feed.instrument, feed.period) for choice in choices]
        for rule in rules:
            rule.check(feed.instrument, window.orders)
        if window.orders.straddle and window.orders.at_market:
            raise WizardError(MARKET_STRADDLE)
        self.trader = Trader(window.orders, money, trailing, exits)
        self._signals, self._next_ballot = window.signals, window.signals.ballots()
        if not window.signals.needs_account:
            require_proposals(window.signals.votes(), window.orders)

    def take_bar(self) -> BarVote | None:
        """The vote on the feed's new bar, if it has one."""
        feed = self.feed
        if len(feed.data) == self._bars_taken:
            return None
        self._bars_taken = len(feed.data)
        if self._bars_taken == 1 and self._checks_stop and (feed.known or self.trader.orders.unit == "pips"):
            StopLimits(feed.bars, feed.priced).require(self.trader.orders)
        while self._windows and self._windows[-1].first_row <= feed.row:
            self._begin(self._windows.pop())
        self.trader.observe(feed.bars, feed.row)
        account = account_view(feed.book) if self._signals.needs_account else None
        return bar_vote(self._next_ballot(feed.bars, feed.row, account), self.trader.orders)
