# No generative model and no fine-tuning.
explain: {enabled: false}
embed: {tokens: 128}
semantic: {candidates: 4, pairs_per_node: 0}
