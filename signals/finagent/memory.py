"""Memory: what two kinds of recurrent cell retain of a stream. Its long-term half is `store.py`."""

from typing import Any

import equinox as eqx
from jax import Array
from numpy.random import Generator

from .attention import RelativeCrossAttention
from .cells import Lstm, Mamba
from .layers import Shape
from .settings import NetworkSize


class Memory(eqx.Module):
    """Memory(X) = RCA(Mamba(X), LSTM(X))."""

    mamba: Mamba
    lstm: Lstm
    attention: RelativeCrossAttention

    def __init__(self, random: Generator, size: NetworkSize, shape: Shape) -> None:
        self.mamba = Mamba(random, shape)
        self.lstm = Lstm(random, shape)
        self.attention = RelativeCrossAttention(random, size, shape)

    def initial_state(self) -> Any:
        return self.mamba.initial_state(), self.lstm.initial_state()

    def __call__(self, x: Array, state: Any) -> tuple[Array, Any]:
        mamba, lstm = state
        selected, mamba = self.mamba(x, mamba)
        retained, lstm = self.lstm(x, lstm)
        return self.attention(selected, retained), (mamba, lstm)
