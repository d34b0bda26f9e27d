# G²rammar's ablations. Epochs bound the training, not tokens, so that shorter sequences get no more updates.
train: {methods: [grammar]}
g2rammar:
  pretrain: {epochs: 1.5, tokens_per_node: null}
  classifier: {epochs: 3, tokens_per_node: null, learning_rate: 3.0e-3}
compare:
  variants:
    full: {}
    no grammar: {g2rammar: {pretrain: {structural: false}, classifier: {structural: false, semantic: false}}}
    no structural grammar: {g2rammar: {pretrain: {structural: false}, classifier: {structural: false}}}
    no semantic grammar: {g2rammar.classifier.semantic: false}
    no pretraining: {g2rammar.pretrain.epochs: 0}
    no LoRA: {g2rammar: {pretrain: {rank: 0}, classifier: {rank: 0}}}
