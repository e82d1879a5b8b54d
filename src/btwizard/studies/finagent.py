"""Does FinAgent beat simpler signals, and does each of its modules earn its place?"""

from btwizard.progress import progress
from btwizard.studies.runs import Signals
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import Study
from btwizard.studies.walk_forward import compare_walk_forward

SYMBOLS = ("EURUSD", "USDJPY")
MODULES = ("market_analysis", "memory", "store", "low_level_reflection", "high_level_reflection", "tools")
# The three vote straight after each has been scored alone, while their scores are still in the cache.
FORMS: dict[str, Signals] = {
    "Moving average": {"ma": {}},
    "MLP": {"mlp": {}},
    "Transformer": {"transformer": {}},
    "FinAgent": {"finagent": {}},
    "All three voting": {"mlp": {}, "transformer": {}, "finagent": {}},
    **{f"FinAgent, no {module.replace('_', ' ')}": {"finagent": {module: False}} for module in MODULES},
}


def study(setup: StudySetup) -> Study:
    forms = {label: (signals, False) for label, signals in FORMS.items()}
    with progress("FinAgent", len(forms) * len(setup.seeds)) as advance:
        return Study(setup, [compare_walk_forward(setup, forms, advance)])
