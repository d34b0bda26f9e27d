"""The declaration of G²rammar. Imports no torch."""

from nodelore.models.contract import Method, Step

METHODS = {
    "grammar": Method(
        (
            Step(
                "pretrain",
                "nodelore.models.g2rammar.pretrain",
                "g2rammar.pretrain",
                ("keys", "vectors", "roles"),
                ("given", "strong"),
                reads_labels=False,
                version=2,
            ),
            Step(
                "classifier",
                "nodelore.models.g2rammar.classifier",
                "g2rammar.classifying",
                ("keys", "text", "vectors", "roles"),
                ("given", "strong", "semantic", "hybrid"),
                version=2,
            ),
        ),
        "G²rammar: a causal language model on text and tagged walks, with two LoRAs.",
    ),
}
