# The default shapes, whose compiled code the other tests share.
LEARNERS = {kind: {"warm_up": 20} for kind in ("mlp", "transformer", "finagent")}
