"""High-level reflection: the last action, judged against the market and against the account that it left."""

from typing import Any

import equinox as eqx
from jax import Array
from numpy.random import Generator

from .account import STATEMENT_FIELDS
from .attention import RelativeCrossAttention
from .cells import Lstm
from .constants import ACCOUNT_HISTORY, ACTION_SHAPE
from .layers import Embedding, random_embedding
from .memory import Memory
from .settings import NetworkSize


class HighLevelReflection(eqx.Module):
    """HLR(R, X, account) = Memory(RCA(LSTM(RCA(R, X)), LSTM(account))): a buy row and a sell row."""

    embed_action: Embedding
    embed_account: Embedding
    attend_to_market: RelativeCrossAttention
    action_lstm: Lstm
    account_lstm: Lstm
    attend_to_account: RelativeCrossAttention
    memory: Memory

    def __init__(self, random: Generator, size: NetworkSize) -> None:
        sides = ACTION_SHAPE[0], size.width
        self.embed_action = random_embedding(random, ACTION_SHAPE, size.width)
        self.embed_account = random_embedding(random, (ACCOUNT_HISTORY, STATEMENT_FIELDS), size.width)
        self.attend_to_market = RelativeCrossAttention(random, size, sides)
        self.action_lstm = Lstm(random, sides)
        self.account_lstm = Lstm(random, (ACCOUNT_HISTORY, size.width))
        self.attend_to_account = RelativeCrossAttention(random, size, sides)
        self.memory = Memory(random, size, sides)

    def initial_state(self) -> Any:
        return tuple(cell.initial_state() for cell in (self.action_lstm, self.account_lstm, self.memory))

    def __call__(self, action: Array, market: Array, account: Array, state: Any) -> tuple[Array, Any]:
        action_lstm, account_lstm, memory = state
        reviewed = self.attend_to_market(self.embed_action(action), market)
        conduct, action_lstm = self.action_lstm(reviewed, action_lstm)
        results, account_lstm = self.account_lstm(self.embed_account(account), account_lstm)
        reflected, memory = self.memory(self.attend_to_account(conduct, results), memory)
        return reflected, (action_lstm, account_lstm, memory)
