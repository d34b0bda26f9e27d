# G²rammar as published: 8 walks of 4 nodes, AMI on 100 candidates, and no cap on work. Meant for a GPU.
stand_ins:
  - >-
    G²rammar's backbone was Qwen2-72B, on eight GPUs. This run uses SmolLM2-135M-Instruct; set g2rammar.pretrain.model
    for a larger one.
  - >-
    G²rammar names neither the model behind AMI nor its sentence encoder. This run uses SmolLM2-135M-Instruct, on the
    first 128 tokens of each text, and MiniLM-L6.
explain: {enabled: false}
grammar: {strong_quantile: null, walks: 8, walk_length: 4}
semantic: {candidates: 100, keep: 10, tokens: 128, pairs_per_node: null, model: HuggingFaceTB/SmolLM2-135M-Instruct}
train: {methods: [grammar], explanations: false, refit: false}
g2rammar:
  pretrain:
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    layers: null
    walks: 1
    walk_length: 4
    epochs: 24  # 3 epochs of 8 walks a node
    tokens_per_node: null
    learning_rate: 5.0e-4
  classifier:
    text_tokens: 128
    walks: 8
    walk_length: 4
    epochs: 5
    tokens_per_node: null
    learning_rate: 5.0e-4
    dropout: 0
    label_smoothing: 0
