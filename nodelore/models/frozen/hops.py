"""Moving values along edges. All of it passes through `View.share`, so a new node reads one hop."""

import numpy as np
from scipy import sparse

from nodelore.models.contract import View


def convolution(view: View) -> sparse.csr_array:
    """Â = D^-½ (A + I) D^-½ of the undirected given graph: [size, size + known]."""
    given = view.graphs["given"]
    links = given.undirected[: view.size] + sparse.eye_array(view.size, given.size, dtype=np.float32)
    scale = view.share("scale", links.sum(axis=1) ** -0.5)
    return (sparse.diags_array(scale[: view.size]) @ links @ sparse.diags_array(scale)).tocsr()
