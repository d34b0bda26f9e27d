"""GraphSAGE (Hamilton et al., 2017): hᵢ' = W₁ hᵢ + W₂ meanⱼ hⱼ, twice."""

from functools import partial

from torch_geometric.nn import SAGEConv

from nodelore.models.frozen.layered import apply_layers, fit_layers

fit, apply = partial(fit_layers, SAGEConv), partial(apply_layers, SAGEConv)
