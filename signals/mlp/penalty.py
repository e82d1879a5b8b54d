"""The L1, L2 and elastic net penalties."""

from typing import TYPE_CHECKING

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from .norms import total_norm

if TYPE_CHECKING:
    from .signal import MlpSettings


class Penalty(eqx.Module):
    """`l1 * w + l2 * w^2`, where each `w` sums its own norm over the weight matrices. No norm, no term."""

    l1_norm: str | None = eqx.field(static=True)
    l2_norm: str | None = eqx.field(static=True)
    l1: float
    l2: float

    @classmethod
    def of(cls, settings: "MlpSettings") -> "Penalty":
        kind = settings.regulariser
        l1_share = {"l1": 1.0, "elastic_net": settings.alpha}.get(kind, 0.0)
        return cls(
            settings.l1_norm if kind in ("l1", "elastic_net") else None,
            settings.l2_norm if kind in ("l2", "elastic_net") else None,
            settings.strength * l1_share,
            settings.strength * (1 - l1_share),
        )

    @property
    def applies(self) -> bool:
        return bool(self.l1_norm or self.l2_norm)

    @property
    def is_lasso(self) -> bool:
        return self.l1_norm == "entrywise"

    def __call__(self, matrices: list[Array], *, lasso: bool = True) -> Array:
        """Without `lasso`, an entrywise L1 term is left for `shrink` to apply."""
        penalty = jnp.float32(0)
        if self.l1_norm and (lasso or not self.is_lasso):
            penalty += self.l1 * total_norm(self.l1_norm, matrices)
        if self.l2_norm:
            penalty += self.l2 * total_norm(self.l2_norm, matrices) ** 2
        return jnp.asarray(penalty)

    def shrink(self, weights: Array, rates: Array | float) -> Array:
        """The Lasso's proximal step. It stops at exactly zero, where a gradient step would jump across."""
        return jnp.sign(weights) * jnp.maximum(jnp.abs(weights) - rates * self.l1, 0)
