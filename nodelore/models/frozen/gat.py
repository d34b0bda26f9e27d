"""Graph attention (Veličković et al., 2018): hᵢ' = Σⱼ softmaxⱼ(leaky_relu(aᵀ [W hᵢ, W hⱼ])) W hⱼ, twice."""

from functools import partial

from torch_geometric.nn import GATConv

from nodelore.models.frozen.layered import apply_layers, fit_layers

_layer = partial(GATConv, heads=2, concat=False, add_self_loops=False)  # a neighbourhood already holds its node

fit, apply = partial(fit_layers, _layer), partial(apply_layers, _layer)
