"""The default MLP and transformer in eager PyTorch, trained as ours are, to be timed against them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from btwizard.learning.weights import unflatten
from btwizard.signals.transformer.attention import position_code

Weights = dict[str, Tensor]


class TorchNet:
    """Starts from one of our learner's first weights, and checks that it computes the same outputs."""

    def __init__(self, learner: Any) -> None:
        self.settings, model = learner.settings, learner.model()
        first = unflatten(learner.state()["member0.training.first"], model.shapes())
        self.first = {name: torch.tensor(np.array(values)) for name, values in first.items()}
        windows = torch.randn(4, self.settings.window)
        ours = model.forward(first, windows.numpy()[..., None])[0][:, 0]
        np.testing.assert_allclose(self.forward(self.first, windows), ours, atol=1e-5)

    def forward(self, weights: Weights, windows: Tensor) -> Tensor:
        raise NotImplementedError

    def penalty(self, weights: Weights) -> Tensor | float:
        return 0.0

    def score(self, moves: Any) -> list[float]:
        """One step and one forecast a bar. Scaling, scores and diagnostics are left out, in its favour."""
        plan = self.settings
        weights = {name: values.clone().requires_grad_() for name, values in self.first.items()}
        averaged = {name: values.clone() for name, values in self.first.items()}
        decay = getattr(plan, "weight_decay", 0)
        optimiser = torch.optim.AdamW(weights.values(), plan.learning_rate, weight_decay=decay)
        examples = torch.tensor(moves, dtype=torch.float32).unfold(0, plan.window + 1, 1)
        depths = 1 - torch.rand(len(examples), plan.batch).sqrt()
        depths[:, 0] = 0
        newest = torch.arange(len(examples))[:, None]
        batches = newest - (depths * newest.clamp(max=plan.replay)).long()
        forecasts = []
        for row, rows in enumerate(batches):
            batch = examples[rows]
            error = functional.mse_loss(self.forward(weights, batch[:, :-1]), batch[:, -1])
            optimiser.zero_grad()
            (error + self.penalty(weights)).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            with torch.no_grad():
                for name, mean in averaged.items():
                    mean.lerp_(weights[name], 1 / plan.averaging)
                forecasts.append(self.forward(averaged, examples[row : row + 1, 1:]).item())
        return forecasts


class TorchMlp(TorchNet):
    def forward(self, weights: Weights, windows: Tensor) -> Tensor:
        hidden = functional.leaky_relu(torch.addmm(weights["bias0"], windows, weights["matrix0"]))
        return torch.addmm(weights["bias1"], hidden, weights["matrix1"])[:, 0]

    def penalty(self, weights: Weights) -> Tensor:
        size = weights["matrix0"].abs().sum() + weights["matrix1"].abs().sum()
        return size.square().mul(self.settings.strength)


class TorchTransformer(TorchNet):
    """Like ours, it works out only the newest token's query."""

    def __init__(self, learner: Any) -> None:
        self.positions = torch.tensor(position_code(learner.settings.window, learner.settings.width))
        super().__init__(learner)

    def forward(self, weights: Weights, windows: Tensor) -> Tensor:
        width, heads = self.settings.width, self.settings.heads
        tokens = windows[..., None] * weights["embedding"] + self.positions
        normal = functional.layer_norm(tokens, (width,))
        queries, keys, values = (
            (source @ weights[name]).unflatten(2, (heads, -1)).transpose(1, 2)
            for source, name in ((normal[:, -1:], "0.query"), (normal, "0.key"), (normal, "0.value"))
        )
        attention = (queries @ keys.transpose(2, 3) / math.sqrt(width // heads)).softmax(-1)
        token = tokens[:, -1] + (attention @ values).flatten(1) @ weights["0.mix"]
        hidden = torch.addmm(
            weights["0.widen_bias"], functional.layer_norm(token, (width,)), weights["0.widen"]
        )
        token = token + hidden.relu() @ weights["0.narrow"]
        return torch.addmm(weights["head_bias"], token, weights["head"])[:, 0]
