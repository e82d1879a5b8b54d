"""The 20 signal modules of MetaTrader's Standard Library."""

from .averages import (
    AdaptiveMovingAverage,
    DoubleExponentialAverage,
    FractalAdaptiveAverage,
    MovingAverage,
    TripleExponentialAverage,
)
from .bands import Envelopes, ParabolicSar
from .centred import (
    AcceleratorOscillator,
    AwesomeOscillator,
    BearsPower,
    BullsPower,
    Macd,
    RelativeVigorIndex,
    Trix,
)
from .ranging import CommodityChannelIndex, DeMarker, RelativeStrengthIndex, Stochastic, WilliamsPercentRange
from .time_filter import TimeFilter

__all__ = [
    "AcceleratorOscillator",
    "AdaptiveMovingAverage",
    "AwesomeOscillator",
    "BearsPower",
    "BullsPower",
    "CommodityChannelIndex",
    "DeMarker",
    "DoubleExponentialAverage",
    "Envelopes",
    "FractalAdaptiveAverage",
    "Macd",
    "MovingAverage",
    "ParabolicSar",
    "RelativeStrengthIndex",
    "RelativeVigorIndex",
    "Stochastic",
    "TimeFilter",
    "TripleExponentialAverage",
    "Trix",
    "WilliamsPercentRange",
]
