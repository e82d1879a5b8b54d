"""Low-level reflection: how the market's present state relates to the way it has been moving."""

from typing import Any

import equinox as eqx
from jax import Array
from numpy.random import Generator

from .attention import RelativeCrossAttention
from .cells import Lstm, Mamba
from .layers import Shape
from .memory import Memory
from .settings import NetworkSize


class LowLevelReflection(eqx.Module):
    """LLR(X) = Memory(RCA(RCA(X, LSTM(X)), Mamba(X)))."""

    lstm: Lstm
    mamba: Mamba
    attend_to_lstm: RelativeCrossAttention
    attend_to_mamba: RelativeCrossAttention
    memory: Memory

    def __init__(self, random: Generator, size: NetworkSize, shape: Shape) -> None:
        self.lstm = Lstm(random, shape)
        self.mamba = Mamba(random, shape)
        self.attend_to_lstm = RelativeCrossAttention(random, size, shape)
        self.attend_to_mamba = RelativeCrossAttention(random, size, shape)
        self.memory = Memory(random, size, shape)

    def initial_state(self) -> Any:
        return self.lstm.initial_state(), self.mamba.initial_state(), self.memory.initial_state()

    def __call__(self, x: Array, state: Any) -> tuple[Array, Any]:
        lstm, mamba, memory = state
        retained, lstm = self.lstm(x, lstm)
        selected, mamba = self.mamba(x, mamba)
        reflected, memory = self.memory(
            self.attend_to_mamba(self.attend_to_lstm(x, retained), selected), memory
        )
        return reflected, (lstm, mamba, memory)
