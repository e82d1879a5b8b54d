"""The learners at sizes that are quick to run. Tests that share these also share the compiled code."""

SMALL = {
    "mlp": {"window": 4, "layers": [4], "warm_up": 20},
    "transformer": {"window": 4, "width": 4, "heads": 1, "hidden": 4, "warm_up": 20},
    # It takes as long to compile at any size, so it keeps the shapes that other tests compile.
    "finagent": {"warm_up": 20},
}
