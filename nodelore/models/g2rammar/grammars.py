"""The two grammars: which edges a walk follows, and how it is tagged (G²rammar §4.1 and §4.5). All array code."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from nodelore.graph.roles import PATTERNS, ROLES
from nodelore.models.contract import View
from nodelore.models.frozen.hops import context_graph

TAGS = (*ROLES, "STRONG", "WEAK", "INFORM", "INDEP", *PATTERNS)


@dataclass(frozen=True)
class Grammar:
    adjacency: sparse.csr_array
    roles: np.ndarray | None = None  # indices into ROLES; without them, a walk has no pattern either
    relations: tuple[tuple[sparse.csr_array, str, str], ...] = ()  # some edges, their tag, and every other edge's

    def edge_tags(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Indices into TAGS: [E], [E] -> [E, relations]."""
        tags = np.empty((len(source), len(self.relations)), np.int8)
        for column, (edges, inside, outside) in enumerate(self.relations):
            tags[:, column] = np.where(edges[source, target] > 0, TAGS.index(inside), TAGS.index(outside))
        return tags


def structural_grammar(view: View, structural: bool) -> Grammar:
    """The tags of eq. 4, on given edges. Without `structural`, or without roles, walks are bare."""
    given = view.graphs["given"].undirected
    if not structural or "roles" not in view.features:
        return Grammar(given)
    roles = view.features["roles"][:, : len(ROLES)].argmax(axis=1).astype(np.int8)
    return Grammar(given, roles, ((view.graphs["strong"].undirected, "STRONG", "WEAK"),))


def bilingual_grammar(view: View, structural: bool, semantic: bool, hub_above: float) -> Grammar:
    """The tags of eq. 9, on given and semantic edges: HUB and STRONG follow the hybrid scores of eq. 7 and 8."""
    grammar = structural_grammar(view, structural)
    if not semantic or "semantic" not in view.graphs:
        return grammar
    informs = (view.graphs["semantic"].outgoing, "INFORM", "INDEP")
    if grammar.roles is None:
        return replace(grammar, adjacency=context_graph(view), relations=(informs,))
    hub, bridge, regular = range(len(ROLES))
    roles = np.select([view.features["roles"][:, -1] > hub_above, grammar.roles == bridge], [hub, bridge], regular)
    strengths = (view.graphs["hybrid"].undirected, "STRONG", "WEAK")
    return Grammar(context_graph(view), roles.astype(np.int8), (strengths, informs))


def hub_threshold(view: View, quantile: float) -> float:
    """The hybrid score above which a node is a HUB."""
    return float(np.quantile(view.features["roles"][:, -1], quantile)) if "roles" in view.features else 0.0
