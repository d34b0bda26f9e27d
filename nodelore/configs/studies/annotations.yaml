# What each costly part adds to the whole blend, by leaving it out.
train: {methods: [blend]}
compare:
  refit: true
  variants:
    everything: {}
    no explanations: {train.explanations: false}
    no roles: {train.roles: false}
    no semantic edges: {train.semantic: false}
    no fine-tuning: {train.without: [finetune, stage]}
