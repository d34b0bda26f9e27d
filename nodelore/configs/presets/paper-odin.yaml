# Odin as published: 12 layers, TG layers 1, 6 and 11, [CLS] states, 32 tokens, and no cap on work. Meant for a GPU.
stand_ins:
  - >-
    Odin's backbone on its citation graphs was SciBERT. This run uses BERT-base, which the paper used on products; set
    odin.encoder.model to a folder with SciBERT's safetensors and tokenizer.json to change that.
  - >-
    The paper states no schedule for fine-tuning Odin. This run takes 30 passes at the rates of pretraining.
explain: {enabled: false}
semantic: {pairs_per_node: 0}
train: {methods: [odin], refit: false}
odin:
  encoder:
    model: google-bert/bert-base-uncased
    graph_layers: [1, 6, 11]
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
