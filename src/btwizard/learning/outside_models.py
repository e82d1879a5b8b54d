"""One way to train and ask the models of scikit-learn and river. Neither is needed until it is used."""

from abc import ABC, abstractmethod
from collections import deque
from typing import Any

import numpy as np

from btwizard.arrays import Floats
from btwizard.errors import WizardError

_FEWEST_EXAMPLES = 50


class OutsideModel(ABC):
    """Questions are gathered until the model next changes, since one call for many is far quicker."""

    def __init__(self, model: Any) -> None:
        self.model, self._is_fitted = model, False
        self._questions: list[Floats] = []
        self._answers: list[float] = []

    @abstractmethod
    def learn(self, windows: Floats, labels: Floats) -> None:
        """Take in one bar's examples."""

    @abstractmethod
    def _predict(self, windows: Floats) -> Any:
        """The label or, from a classifier, the chance of up less the chance of down."""

    def ask(self, window: Floats) -> None:
        self._questions.append(window)

    def answers(self) -> Floats:
        """To the questions since the last call. Flat prices give nothing to go on."""
        self._settle()
        answers, self._answers = np.array(self._answers, float), []
        return answers

    def _settle(self) -> None:
        if self._questions:
            windows, self._questions = np.array(self._questions), []
            given = np.ravel(self._predict(windows)) if self._is_fitted else 0
            self._answers += np.where(windows.any(axis=1), given, 0.0).tolist()


class _River(OutsideModel):
    def __init__(self, template: Any, seed: int) -> None:
        from river.base import Classifier

        super().__init__(template.clone(_river_seeds(template, seed)))
        last = [*template.steps.values()][-1] if hasattr(template, "steps") else template
        self._classifies = isinstance(last, Classifier)

    def learn(self, windows: Floats, labels: Floats) -> None:
        self._settle()
        for window, label in zip(windows.tolist(), labels.tolist(), strict=True):
            if label or not self._classifies:
                self.model.learn_one(dict(enumerate(window)), label > 0 if self._classifies else label)
                self._is_fitted = True

    def _predict(self, windows: Floats) -> Any:
        rows = (dict(enumerate(window)) for window in windows.tolist())
        if not self._classifies:
            return [self.model.predict_one(row) or 0.0 for row in rows]
        return [p.get(True, 0.0) - p.get(False, 0.0) for p in map(self.model.predict_proba_one, rows)]


def _river_seeds(model: Any, seed: int) -> dict[str, Any]:
    if hasattr(model, "steps"):
        return {name: _river_seeds(step, seed) for name, step in model.steps.items()}
    return {"seed": seed} if getattr(model, "seed", 0) is None else {}


class _ScikitLearn(OutsideModel):
    def __init__(self, template: Any, seed: int, settings: Any) -> None:
        from sklearn.base import clone, is_classifier

        unset = [
            key
            for key, value in template.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        super().__init__(clone(template).set_params(**dict.fromkeys(unset, seed)))
        self._classifies, self._refit = is_classifier(template), settings.refit
        # Many models fail on a handful of examples.
        self._first_fit = min(max(_FEWEST_EXAMPLES, settings.warm_up), settings.replay)
        self._recent, self._bars_unfitted = deque[tuple[Floats, Floats]](maxlen=settings.replay), 0

    def learn(self, windows: Floats, labels: Floats) -> None:
        if self._classifies:
            windows, labels = windows[labels != 0], np.sign(labels[labels != 0])
        if not len(labels):
            return
        self._recent.append((windows, labels))
        self._bars_unfitted += 1
        is_online = hasattr(self.model, "partial_fit")
        if self._bars_unfitted < ((1 if is_online else self._refit) if self._is_fitted else self._first_fit):
            return
        windows, labels = map(np.concatenate, zip(*self._recent, strict=True))
        self._settle()
        if is_online:
            self.model.partial_fit(windows, labels, **{"classes": [-1, 1]} if self._classifies else {})
            self._recent.clear()
        elif np.ptp(labels):
            self.model.fit(windows, labels)
        else:
            return
        self._is_fitted, self._bars_unfitted = True, 0

    def _predict(self, windows: Floats) -> Any:
        if self._classifies and hasattr(self.model, "predict_proba"):
            return np.diff(self.model.predict_proba(windows))
        by_margin = self._classifies and hasattr(self.model, "decision_function")
        return self.model.decision_function(windows) if by_margin else self.model.predict(windows)


def adapted(template: Any, seed: int, settings: Any) -> OutsideModel:
    """An unfitted copy: a fitted one could have seen the future. A seed that is unset becomes this one."""
    if isinstance(template, type):
        raise WizardError(f"Give a model, as in {template.__name__}(), and not its class.")
    if hasattr(template, "learn_one") and hasattr(template, "predict_one"):
        return _River(template, seed)
    if all(hasattr(template, method) for method in ("fit", "predict", "get_params")):
        return _ScikitLearn(template, seed, settings)
    raise WizardError(f"{type(template).__name__} is no regressor or classifier of scikit-learn or river.")
