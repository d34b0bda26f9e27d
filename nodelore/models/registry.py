"""Every method, by name. Imports no torch."""

from dataclasses import replace

from nodelore.models.contract import Method, Step
from nodelore.models.g2rammar.methods import METHODS as G2RAMMAR_METHODS
from nodelore.models.odin import methods as odin
from nodelore.models.plm.methods import METHODS as PLM_METHODS

CONTENT = ("vectors", "lexical")
LINKS = ("given", "semantic")


def _frozen(name: str, description: str, features: tuple[str, ...], graphs: tuple[str, ...] = ()) -> Method:
    step = Step("", f"nodelore.models.frozen.{name}", f"methods.{name}", features, graphs, version=4)
    return Method((step,), description, refits=True)


METHODS: dict[str, Method] = {
    "text": _frozen("text", "A perceptron on each node's own text.", CONTENT),
    "words": _frozen("words", "A linear model on each node's own words.", ("words",)),
    "means": replace(
        _frozen("means", "The nearest class mean or class name, on smoothed text.", CONTENT, LINKS),
        needs_examples=False,
    ),
    "smooth": _frozen("smooth", "A linear model on text smoothed over the links.", CONTENT, LINKS),
    "explained": Method(
        (Step("", "nodelore.models.frozen.smooth", "methods.explained", ("vectors", "explained"), LINKS, version=2),),
        "A linear model on text and its explanation, smoothed over the links.",
        refits=True,
    ),
    "directed": _frozen(
        "directed", "A perceptron on the text and labels nearby, by direction.", (*CONTENT, "roles"), LINKS
    ),
    "gcn": _frozen("gcn", "A graph convolutional network.", CONTENT, LINKS),
    "sage": _frozen("sage", "GraphSAGE.", CONTENT, LINKS),
    "gat": _frozen("gat", "A graph attention network.", CONTENT, LINKS),
    **PLM_METHODS,
    **G2RAMMAR_METHODS,
    **odin.METHODS,
}


def _matcher(function: str, features: tuple[str, ...], graphs: tuple[str, ...] = ()) -> tuple[Step, ...]:
    learns = not function.startswith("untrained")
    return (Step("match", f"nodelore.models.matching.{function}", "", features, graphs, reads_labels=learns),)


# The methods that give vectors for the ranking tasks, with their steps.
MATCHERS: dict[str, tuple[Step, ...]] = {
    "bm25": _matcher("untrained:bm25", ("text",)),
    "text": _matcher("untrained:text", ("vectors",)),
    "smooth": _matcher("untrained:smooth", CONTENT, ("given",)),
    "sage": _matcher("sage:match", ("keys", "vectors"), ("given",)),
    **odin.MATCHERS,
}

# Each preset's methods on frozen features.
FAST = ("text", "words", "means", "smooth", "directed", "gcn")
STANDARD = (*FAST, "explained")
BEST = (*STANDARD, "sage", "gat")
