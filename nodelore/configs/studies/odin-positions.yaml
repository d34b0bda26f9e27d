# The positions of Odin's TG layers: the paper's Table 3, our own, and none.
train: {methods: [odin]}
odin:
  readout: 0  # so that the graph reaches a vector through the token alone
  # Early layers take the graph token too, so they are trained, and it must leave them most of their attention.
  encoder: {frozen_layers: 1, emphasis: 1, tokens: 32, training_tokens: 32, batch: 16}
compare:
  variants:
    'TG 1, 6, 11': {odin.encoder.graph_layers: [1, 6, 11]}
    'TG 1, 2, 3': {odin.encoder.graph_layers: [1, 2, 3]}
    'TG 9, 10, 11': {odin.encoder.graph_layers: [9, 10, 11]}
    'TG 3, 6, 9': {odin.encoder.graph_layers: [3, 6, 9]}
    'TG 4, 8': {odin.encoder.graph_layers: [4, 8]}
    'TG 1, 4, 8, 11': {odin.encoder.graph_layers: [1, 4, 8, 11]}
    'TG 11': {odin.encoder.graph_layers: [11]}
    no graph token: {odin.encoder.graph_layers: []}
