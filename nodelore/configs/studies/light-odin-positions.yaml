# The positions of Light Odin's TG layers: the paper's Table 4, and none.
train: {methods: [light-odin]}
light_odin:
  readout: 0  # so that the graph reaches a vector through the token alone
  # Early layers take the graph token too, so they are trained, and it must leave them most of their attention.
  encoder: {frozen_layers: 1, emphasis: 1, tokens: 32, training_tokens: 32, batch: 16}
compare:
  variants:
    'TG 2, 4': {light_odin.encoder.graph_layers: [2, 4]}
    'TG 2': {light_odin.encoder.graph_layers: [2]}
    'TG 5': {light_odin.encoder.graph_layers: [5]}
    'TG 1, 3, 5': {light_odin.encoder.graph_layers: [1, 3, 5]}
    no graph token: {light_odin.encoder.graph_layers: []}
