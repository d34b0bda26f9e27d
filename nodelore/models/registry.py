"""Every method, by name. Imports no torch."""

from nodelore.models.contract import Method, Step

CONTENT = ("vectors", "lexical", "explained")


def _frozen(name: str, description: str, features: tuple[str, ...], graphs: tuple[str, ...] = ()) -> Method:
    step = Step("", f"nodelore.models.frozen.{name}", f"methods.{name}", features, graphs)
    return Method((step,), description, refits=True)


METHODS: dict[str, Method] = {
    "text": _frozen("text", "A perceptron on each node's own text", CONTENT),
    "gcn": _frozen("gcn", "A graph convolutional network", CONTENT, ("given", "semantic")),
}

FAST = ("text", "gcn")
STANDARD = FAST
BEST = FAST
