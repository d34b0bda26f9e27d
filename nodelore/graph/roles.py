"""Node roles from centrality, and the patterns of walks (G²rammar §4.1)."""

import numpy as np

ROLES = ("HUB", "BRIDGE", "REGULAR")
PATTERNS = ("RETURN", "EXPLORE", "LOCAL")


def assign_roles(degree: np.ndarray, between: np.ndarray, hub_above: float, bridge_above: float) -> np.ndarray:
    """Indices into ROLES."""
    return np.select([degree > hub_above, between > bridge_above], [0, 1], 2).astype(np.uint8)


def walk_patterns(walks: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Indices into PATTERNS for walks [W, L]. An isolated node's walk goes nowhere, so it is LOCAL."""
    returns = (walks[:, 0] == walks[:, -1]) & (walks[:, 0] != walks[:, 1])
    return np.select([returns, (roles[walks] == ROLES.index("BRIDGE")).any(axis=1)], [0, 1], 2)
