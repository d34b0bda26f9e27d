"""The declarations of the fine-tuned methods. Imports no torch."""

from nodelore.models.contract import Method, Step

METHODS = {
    "finetune": Method(
        (Step("", "nodelore.models.plm.finetune", "finetune", ("keys", "text")),),
        "The encoder, fine-tuned on each node's own text.",
    ),
    "stage": Method(
        (
            Step(
                "selector",
                "nodelore.models.plm.selector",
                "stage.selecting",
                ("keys", "text", "explanation", "vectors"),
                ("given", "semantic"),
                spreads=True,
            ),
            Step("plm", "nodelore.models.plm.walk_encoder", "stage.plm", ("keys",), ("given", "semantic")),
            Step(
                "gnn",
                "nodelore.models.plm.aggregator",
                "stage.gnn",
                ("roles",),
                ("given", "strong", "semantic"),
                version=3,
            ),
        ),
        "STAGE: a token selector, an encoder fine-tuned on budgeted walks, and GraphSAGE.",
    ),
}
