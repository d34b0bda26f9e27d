"""Odin as the paper writes it: one node at a time, by recursion, on Hugging Face's own layers."""

import torch


def plain_vector(backbone, network, read, neighbours, root):
    """The graph token goes through a layer as one more token, and its own output is thrown away."""
    settings, graph_layers, depth = network.settings, network.graph_layers, len(network.blocks)
    layers = backbone.transformer.layer if hasattr(backbone, "transformer") else backbone.encoder.layer

    def pooled(node, hops, layer):
        states = entering(node, hops, layer)
        return states[0] if settings.pooling == "cls" else states.mean(0)

    def around(node, hops, layer):
        return [pooled(other, hops - 1, layer) for other in neighbours[node]] if hops else []

    def sage(weights_of, own, near):
        module = network.aggregators[str(weights_of)]
        return module.neighbours @ (torch.stack(near).mean(0) if near else own) + module.own @ own

    def token(node, hops, layer):
        previous = max((at for at in graph_layers if at <= layer), default=None)
        strategy = "PG" if previous == layer else settings.strategy
        if layer == 0 or strategy == "VA" or (previous is None and strategy != "ME"):
            return None
        if strategy == "PE":
            return token(node, hops, previous)
        own, near = pooled(node, hops, layer), around(node, hops, layer if settings.hops else previous or layer)
        return torch.stack([own, *near]).mean(0) if strategy == "ME" else sage(previous, own, near)

    def entering(node, hops, layer):
        if (node, hops, layer) not in known:
            if layer == 0:
                states = backbone.embeddings(input_ids=torch.tensor(read(node))[None].long())[0]
            else:
                states, extra = entering(node, hops, layer - 1), token(node, hops, layer - 1)
                copies = 0 if extra is None else round(settings.emphasis * len(states)) if settings.emphasis else 1
                states = layers[layer - 1](torch.stack([*[extra] * copies, *states])[None])[0, copies:]
            known[node, hops, layer] = states
        return known[node, hops, layer]

    known, hops = {}, settings.hops or len(graph_layers)
    own = pooled(root, hops, depth)
    return own + sage(depth, own, around(root, hops, depth)) if depth in graph_layers else own
