"""The declarations of Odin, Light Odin and the paper's baselines on their backbone. Imports no torch."""

from nodelore.models.contract import Method, Step

PACKAGE = "nodelore.models.odin"
# For each method: its settings, whether it is pretrained, and what it is.
FAMILY = {
    "odin": ("odin", True, "Odin: a 12-layer encoder that attends to a token made from the neighbours."),
    "light-odin": ("light_odin", True, "Light Odin: the same on six layers."),
    "backbone": ("light_odin.backbone", False, "Light Odin's backbone, untrained."),
    "plm": ("light_odin.plm", False, "Light Odin's backbone, tuned on the task without the graph."),
    "plm-sage": ("light_odin.cascade", True, "Light Odin's backbone and then GraphSAGE, trained as Odin is."),
}


def _steps(section: str, pretrained: bool, name: str, module: str, learns: bool = True) -> tuple[Step, ...]:
    reads = ("keys", "text"), ("given",)
    first = Step("pretrain", f"{PACKAGE}.pretrain", f"{section}.pretraining", *reads, reads_labels=False)
    return (*[first] * pretrained, Step(name, f"{PACKAGE}.{module}", section, *reads, reads_labels=learns))


METHODS = {
    name: Method(_steps(section, pretrained, "classifier", "classifier"), description)
    for name, (section, pretrained, description) in FAMILY.items()
}
MATCHERS = {
    name: _steps(section, pretrained, "match", "matching:match", name != "backbone")
    for name, (section, pretrained, _) in FAMILY.items()
}
