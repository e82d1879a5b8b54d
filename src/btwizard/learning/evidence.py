"""`scale = "evidence"`: how far a learner's recent scores have earned trust."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from btwizard.arrays import Floats
from btwizard.learning.running import Running, divided, relative_change

EVIDENCE_SPAN = 1_000
LEAST_T = 1.5


class Evidence(Running):
    """A t statistic of what the scores would have earned before costs, each held for `horizon` bars.

    Each bar's change counts once, against all the scores then held, so long horizons don't inflate it.
    """

    def __init__(self, horizon: int) -> None:
        super().__init__()
        self._horizon = horizon
        self.state["trust"] = np.zeros(())
        self.trust(np.zeros(0), np.zeros(0), frozen=False)

    def trust(self, net: Floats, closes: Floats, *, frozen: bool) -> Floats:
        """For each bar, the share of its score to keep: none up to a t of 1.5, and all from 2.5."""
        changes = relative_change(self.delayed("close", closes), closes)
        scores = np.nan_to_num(self.extended("scores", net, self._horizon))
        if frozen:
            return np.full(len(net), self.state["trust"])
        earned = sliding_window_view(scores, self._horizon)[:-1].sum(axis=1) * changes
        kept = 1 - 1 / EVIDENCE_SPAN
        t = divided(self.total("earned", earned, kept), np.sqrt(self.total("squares", earned**2, kept**2)))
        trust: Floats = np.clip(t - LEAST_T, 0, 1).round(6)
        if len(trust):
            self.state["trust"] = np.array(trust[-1])
        return trust
