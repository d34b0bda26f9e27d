# Light Odin as published: DistilBERT, TG layers 2 and 4, [CLS] states, 32 tokens, and no cap on work. Meant for a GPU.
stand_ins:
  - >-
    The paper states no schedule for fine-tuning Light Odin. This run takes 30 passes at the rates of pretraining.
explain: {enabled: false}
semantic: {pairs_per_node: 0}
train: {methods: [light-odin], refit: false}
light_odin:
  encoder:
    model: distilbert/distilbert-base-uncased
    graph_layers: [2, 4]
    strategy: PG
    pooling: cls
    emphasis: null
    temperature: null
    tokens: 32
    training_tokens: 32
    frozen_layers: null
    dropout: true
    epochs: 10
    links_per_node: null
    learning_rate: 1.0e-5
    graph_rate: 1.0e-3
    language_weight: 1
  readout: 0
  tune: {epochs: 30, examples_per_node: null, learning_rate: 1.0e-5, graph_rate: 1.0e-3}
