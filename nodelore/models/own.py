"""The base class of a researcher's own method, public as `nodelore.Method`."""

from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any

from nodelore.errors import InputError
from nodelore.models.contract import FEATURES, GRAPHS, Arrays, Context, Examples, Labels, Method, Step, Vectors, View


class OwnMethod(ABC):
    """Subclass this in a module of your own, and name it with `--methods module:Class`.

    `fit` and `apply` are called on different instances, perhaps days apart: the weights are all that passes between.
    """

    features: tuple[str, ...] = ("vectors",)  # what `view.features` should hold; see `View`
    graphs: tuple[str, ...] = ("given",)  # what `view.graphs` should hold
    refits: bool = False  # whether it is cheap enough to fit again, on validation labels too

    @abstractmethod
    def fit(self, view: View, labels: Labels, context: Context) -> Arrays:
        """The weights, as NumPy arrays by name."""

    @abstractmethod
    def apply(self, view: View, weights: Arrays, context: Context) -> Arrays:
        """{"probabilities": [view.size, classes]}. Whatever crosses an edge must pass through `view.share`."""

    def match(self, view: View, examples: Examples, context: Context) -> tuple[Vectors, Vectors]:
        """Optional, for the ranking tasks: a vector for each node, and one for each of `examples.names` or node."""
        raise InputError(f"{type(self).__name__} has no `match`, so it can only be compared on --task classify.")

    @classmethod
    def declaration(cls, name: str) -> Method:
        for asked, offered in ((cls.features, FEATURES), (cls.graphs, GRAPHS)):
            if unknown := set(asked) - set(offered):
                raise InputError(f"{name} asks for {min(unknown)!r}. It can have {', '.join(offered)}.")
        return Method((Step("", name, "", tuple(cls.features), tuple(cls.graphs)),), cls.__doc__ or "", cls.refits)


def as_step(method: type[OwnMethod]) -> Any:
    """The class, in the shape of a step's module. It has no settings."""
    return SimpleNamespace(
        fit=lambda view, labels, _, context: method().fit(view, labels, context),
        apply=lambda view, weights, _, context: method().apply(view, weights, context),
    )
