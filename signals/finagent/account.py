"""The account that the agent reflects on, and the paper ledger that it keeps by default.

It takes the arrays of NumPy and of JAX alike.
"""

from typing import Any, NamedTuple

import numpy as np

MONEY_FIELDS = 8
STATEMENT_FIELDS = MONEY_FIELDS + 8
"""The money, then the sine and cosine of four calendar phases."""

# Keeps the ledger finite through any gap: a bar or a position wins or loses at most this share.
LARGEST_SWING = 0.45


class RelativeAccount(NamedTuple):
    """An account at a bar's close. Money is in shares of the previous balance, so it never runs out."""

    balance_change: Any = np.float32(0)
    equity_change: Any = np.float32(0)
    """This one is a share of the previous equity."""
    position: Any = np.float32(0)
    """Its value over the balance, negative when short."""
    open_profit: Any = np.float32(0)
    bars_held: Any = np.float32(0)

    def after_holding(self, position: Any, change: Any, spread: Any) -> "RelativeAccount":
        """On paper: trade to `position` at the last close, and hold it while the price moves by `change`."""
        xp = position.__array_namespace__()
        carried = self.open_profit / (1 + self.balance_change)
        same_side = position * self.position > 0
        kept = xp.where(same_side, xp.minimum(position / self.position, 1), 0)
        cost = spread / 2 * xp.abs(position - self.position)
        balance_change = _limited((1 - kept) * carried - cost)
        open_profit = _limited(kept * carried + position * change)
        equity_change = (balance_change + open_profit - carried) / (1 + carried)
        bars_held = xp.where(same_side, self.bars_held, 0) + (position != 0)
        return RelativeAccount(balance_change, equity_change, position, open_profit, bars_held)

    def money(self) -> Any:
        """The account's features, each zero for an idle account."""
        xp = self.position.__array_namespace__()
        long, short = self.position > 0, self.position < 0
        equity_over_balance = self.balance_change + self.open_profit
        sizes = long * self.position, short * -self.position
        profits = long * self.open_profit, short * self.open_profit, self.open_profit * self.bars_held
        return xp.stack([self.balance_change, equity_over_balance, self.equity_change, *sizes, *profits])


def _limited(share: Any) -> Any:
    return share.__array_namespace__().clip(share, -LARGEST_SWING, LARGEST_SWING)
