"""The trades one by one: the list, why each was made, and how far each went for and against."""

from typing import Any

from btwizard.analysis.measures import COSTS
from btwizard.analysis.result import Result
from btwizard.report.html.charts import GREEN, RED, axis, drawn_rows, level, numbers, scatter
from btwizard.report.html.parts import Block, Chart, Column, Listing, Notes
from btwizard.trading.records import FILLED

MOST_EXPLAINED = 10_000


def trade_blocks(result: Result) -> list[Block]:
    if not result.ledger.trades:
        return [Notes(["There were no trades."])]
    return [
        _listing(result),
        _excursions(result, "mfe", "Best open profit (MFE)", "Far below the line, a gain was given back."),
        _excursions(result, "mae", "Worst open loss (MAE)", "On the line, a trade closed at its worst."),
    ]


def _listing(result: Result) -> Listing:
    digits, trades = result.spec.instrument.digits, result.ledger.trades
    columns = [
        *(Column("#", 0), Column("Opened"), Column("Side"), Column("Profit", 2, signed=True), Column("Lots")),
        *(Column("Entry", digits), Column("Exit", digits), Column("Closed"), Column("Closed by")),
        *(Column("Costs", 2), Column("MFE", 2), Column("MAE", 2), Column("Path")),
    ]
    rows = [_row(number, trade) for number, trade in enumerate(result.trade_rows, 1)]
    note = "Click a heading to sort, or a trade to see it on the chart with the reasons for it."
    explained = _explainers(result)
    if explained and len(trades) > MOST_EXPLAINED:
        note += f" A signal's own explanation is kept for the last {MOST_EXPLAINED:,} trades."
    spans = [(trade.entry_row, trade.exit_row) for trade in trades]
    return Listing(columns, rows, spans, _reasons(result, explained), title="Every trade", note=note)


def _row(number: int, trade: dict[str, Any]) -> list[Any]:
    opened, closed = (trade[key].replace("T", " ").removesuffix(":00") for key in ("entry_time", "exit_time"))
    money = sum(trade[kind] for kind in COSTS), trade["mfe"], trade["mae"]
    return [
        *(number, opened, trade["side"], round(trade["profit"], 2), trade["lots"]),
        *(trade["entry_price"], trade["exit_price"], closed, trade["exit_reason"].replace("_", " ")),
        *(round(amount, 2) for amount in money),
        "guessed" if trade["path_dependent"] else "",
    ]


def _explainers(result: Result) -> dict[str, Any]:
    """The `explain(scores, row)` of each signal that has one, and diagnostics for it to read."""
    return {
        voter.name: explain
        for voter in result.votes.composition.signals()
        if (explain := getattr(voter.signal_class(), "explain", None))
        and result.votes.scores[voter.name].diagnostics
    }


def _reasons(result: Result, explainers: dict[str, Any]) -> list[str]:
    """For each trade, the vote at the close that sent its order, and what the signals say of that bar."""
    filled = (entry for entry in result.entries if entry.fate == FILLED)
    deciding = {(entry.ended_row, entry.side): entry.placed_row for entry in filled}
    labels, vote, trades, reasons = result.bars.labels(), result.votes.vote, result.ledger.trades, []
    for number, trade in enumerate(trades, 1):
        # A strategy's own wrapper may have opened it in some other way.
        if (row := deciding.get((trade.entry_row, trade.side))) is None:
            reasons.append(f"Trade {number}.")
            continue
        day = labels[row].replace("T", " ")
        lines = [f"Trade {number} was ordered at the close of {day}, on a vote of {vote[row]:+.1f}."]
        if number > len(trades) - MOST_EXPLAINED:
            lines += [
                f"{name}:\n{explain(result.votes.scores[name], row)}" for name, explain in explainers.items()
            ]
        reasons.append("\n\n".join(lines))
    return reasons


def _excursions(result: Result, key: str, title: str, note: str) -> Chart:
    trades, currency = result.ledger.trades, result.spec.account.currency
    rows = drawn_rows(len(trades)).tolist()
    excursions, profits = ([getattr(trades[row], name) for row in rows] for name in (key, "profit"))
    marker = {"color": [GREEN if profit > 0 else RED for profit in profits], "size": 5, "opacity": 0.55}
    points = scatter(numbers(excursions, 2), numbers(profits, 2), [f"#{row + 1}" for row in rows], marker)
    far = max(excursions)
    diagonal = level(0) | {"xref": "x", "x1": far, "y1": far if key == "mfe" else -far}
    layout = {
        "xaxis": axis(f"{key.upper()}, {currency}"),
        "yaxis": axis(f"Profit, {currency}"),
        "shapes": [diagonal],
        "showlegend": False,
    }
    if len(rows) < len(trades):
        note += f" {len(rows):,} of the {len(trades):,} trades are drawn, evenly spaced."
    return Chart([points], layout, title=title, note=note, width="half")
