# What Odin's layers between the TG layers do, and all-TG and all-TS on a fixed sample: the paper's Table 5.
train: {methods: [odin]}
odin:
  readout: 0  # so that the graph reaches a vector through the token alone
  # Early layers take the graph token too, so they are trained, and it must leave them most of their attention.
  encoder: {frozen_layers: 1, emphasis: 1, tokens: 32, training_tokens: 32, batch: 16, graph_layers: [1, 6, 11]}
compare:
  variants:
    PG: {odin.encoder.strategy: PG}
    VA: {odin.encoder.strategy: VA}
    ME: {odin.encoder.strategy: ME}
    PE: {odin.encoder.strategy: PE}
    all-TG, 2 hops: {odin.encoder: {graph_layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11], hops: 2}}
    all-TG, 3 hops: {odin.encoder: {graph_layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11], hops: 3}}
    all-TS, 3 hops: {odin.encoder: {graph_layers: [], strategy: ME, hops: 3}}
