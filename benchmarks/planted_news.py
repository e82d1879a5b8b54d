"""The share of an edge in made-up news that `finagent` captures, with the real embedding model.

Each bar has one headline whose meaning sets the next bar's drift, among up to four that mean nothing. The
same words push the price the other way when they are about the other currency.
"""

import argparse
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

import btwizard as bw
from benchmarks.timing import market_file, print_table

BARS, STRENGTH = 5_000, 0.3
SEEDS = range(3)
"""The defaults were tuned on seeds from 100."""

BANKS = (
    ("ECB", "European Central Bank", "ECB president", "Euro area policymaker", "Frankfurt's rate setters"),
    ("Fed", "Federal Reserve", "Fed chair", "FOMC member", "US central bank"),
)
PLACES = (
    ("Eurozone", "German", "French", "Euro area", "Italian"),
    ("US", "American", "U.S.", "United States", "New York"),
)
BANK_NEWS = (
    (
        *(
            "signals more rate hikes",
            "turns hawkish",
            "says policy must tighten further",
            "raises interest rates",
        ),
        *("warns that inflation is too high", "rules out any easing", "plans to withdraw stimulus early"),
    ),
    (
        *("signals rate cuts", "turns dovish", "says policy must loosen", "lowers interest rates"),
        *("warns that inflation is too low", "rules out any tightening", "plans fresh stimulus"),
    ),
)
FIGURES = ("retail sales", "factory orders", "hiring", "business confidence", "growth", "exports", "output")
FIGURE_NEWS = (
    (
        "surge",
        "beat forecasts",
        "jump sharply",
        "hit a record high",
        "come in strong",
        "rebound",
        "accelerate",
    ),
    ("plunge", "miss forecasts", "drop sharply", "hit a record low", "come in weak", "collapse", "stall"),
)
OPENINGS = ("", "", "Breaking: ", "Update: ", "Report: ", "Markets: ")
ENDINGS = ("", "", ", sources say", " in a surprise", ", analysts note", " this week", " once again")
BYSTANDERS = (
    *("Brazilian", "Korean", "Indian", "Turkish", "Mexican", "Chilean", "Thai", "Kenyan", "Peruvian"),
)
CHATTER = (
    ("Football club", "Film studio", "City council", "Museum", "Airline", "Software firm", "ECB", "Fed"),
    ("names a new spokesman", "opens a visitor centre", "redesigns its website", "marks its anniversary"),
)
RELEASES = {
    "Retail Sales m/m": (0.4, "%"),
    "Employment Change": (60, "K"),
    "Manufacturing PMI": (1.2, ""),
    "Trade Balance": (2.5, "B"),
    "Unemployment Rate": (-0.2, "%"),
}
"""The usual surprise that is good for the currency, and its unit."""


class PlantedNews(NamedTuple):
    planted: bw.Planted
    news: pd.DataFrame

    def shuffled(self, seed: int) -> "PlantedNews":
        times = np.random.default_rng([seed, 9]).permutation(self.news["time"].to_numpy())
        return self._replace(news=self.news.assign(time=times))

    def captured(self, kind: str = "finagent", seed: int = 0, **settings: object) -> float:
        signal = {"kind": kind, "news": self.news, **settings}
        return self.planted.captured(
            bw.score(signals=[signal], data=self.planted.bars, seed=seed).scores[kind]
        )


def _with_prices(causes: np.ndarray, rows: list[dict], random: np.random.Generator) -> PlantedNews:
    """Each row's `bar` is the one during which it comes out."""
    edge = STRENGTH * np.append(0, causes[:-1])
    moves = edge + random.standard_normal(len(edge))
    days = np.busday_offset("2000-01-03", np.arange(len(edge))).astype("datetime64[s]")
    fixing = days + np.timedelta64(16, "h")
    bars = bw.Bars.of(
        "EURUSD", days, 1.1 * np.exp(0.005 * moves.cumsum()), known_from=fixing, known_by=fixing
    )
    news = pd.DataFrame(rows)
    times = days[news.pop("bar")] + random.integers(60, 15 * 60, len(news)).astype("timedelta64[m]")
    return PlantedNews(bw.Planted(bars, edge, moves), news.assign(time=np.char.add(times.astype(str), "Z")))


def plant_headlines(seed: int, count: int = BARS) -> PlantedNews:
    random, rows = np.random.default_rng([seed, 1]), []

    def pick(*lists: tuple[str, ...]) -> str:
        return " ".join(words[random.integers(len(words))] for words in lists)

    sides, bad = random.integers(2, size=(2, count))
    for bar, (side, way) in enumerate(zip(sides, bad, strict=True)):
        of_bank = random.random() < 0.5
        texts = [
            pick(BANKS[side], BANK_NEWS[way]) if of_bank else pick(PLACES[side], FIGURES, FIGURE_NEWS[way])
        ]
        for _ in range(random.integers(5)):
            elsewhere = pick(BYSTANDERS, FIGURES, FIGURE_NEWS[random.integers(2)])
            texts.append(elsewhere if random.random() < 0.3 else pick(*CHATTER))
        rows += [{"bar": bar, "headline": pick(OPENINGS) + text + pick(ENDINGS)} for text in texts]
    return _with_prices(np.where(sides == bad, 1.0, -1.0), rows, random)


def plant_surprises(seed: int, count: int = BARS) -> PlantedNews:
    """A bar has up to three releases. Those of the euro and the dollar count, and those of the yen don't."""
    random, rows, causes = np.random.default_rng([seed, 2]), [], np.zeros(count)
    for bar in range(count):
        for currency, side in (("EUR", 1), ("USD", -1), ("JPY", 0)):
            if random.random() < 0.6:
                event, surprise = str(random.choice([*RELEASES])), random.standard_normal()
                size, unit = RELEASES[event]
                forecast = abs(size) * random.normal(10, 3)
                figures = {
                    "actual": f"{forecast + size * surprise:.2f}{unit}",
                    "forecast": f"{forecast:.2f}{unit}",
                }
                rows.append({"bar": bar, "currency": currency, "impact": "high", "event": event, **figures})
                causes[bar] += side * surprise
    return _with_prices(causes, rows, random)


def about_moves(bars: bw.Bars, ahead: int = 0) -> pd.Series:
    """A headline a bar, with a date alone. It tells the move of its own day, or of a later one."""
    moves = np.roll(np.diff(bars.close, prepend=bars.close[0]), -ahead)
    strong = np.abs(moves) > np.median(np.abs(moves))
    words = zip(
        np.where(moves > 0, "rallies", "slumps"), np.where(strong, "sharply", "slightly"), strict=True
    )
    return pd.Series([f"Euro {way} {size} today" for way, size in words], pd.DatetimeIndex(bars.trading_day))


def edge_of_telling(bars: bw.Bars, ahead: int, kind: str, **settings: object) -> float:
    """The t statistic of what the vote's sign earns, with such headlines."""
    vote = bw.score(signals=[{"kind": kind, "news": about_moves(bars, ahead), **settings}], data=bars).vote
    gains = np.sign(vote[:-1]) * np.diff(np.log(bars.close))
    return gains.sum() / np.sqrt(gains @ gains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", default="finagent")
    kind, rows = parser.parse_args().kind, []
    for name, plant in (("Headlines", plant_headlines), ("Calendar surprises", plant_surprises)):
        cases = {seed: plant(seed) for seed in SEEDS}
        found = [
            [own.captured(kind, seed) for own in (case, case.shuffled(seed))] for seed, case in cases.items()
        ]
        rows.append(
            [name, *(", ".join(f"{share:z.2f}" for share in shares) for shares in np.transpose(found))]
        )
    print_table(["Planted", "Captured, by seed", "Shuffled in time"], rows)
    pair, file = bw.find_instrument("EURUSD"), market_file("bars/EURUSD_D1.csv")
    markets = {
        "The ECB's fixings": bw.load_bars("ecb", pair, until=date(2023, 12, 31)),
        "A broker's bars": bw.load_bars(file, pair),
        "The same, with their zone": bw.load_bars(file, pair, bw.ReadOptions(tz="NY+7")),
    }
    rows = [
        [name, *(f"{edge_of_telling(bars, ahead, kind):z.1f}" for ahead in (0, 2))]
        for name, bars in markets.items()
    ]
    print_table(["Prices", "Its own day's move", "A later move"], rows)


if __name__ == "__main__":
    main()
