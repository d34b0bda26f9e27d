# Every method, a larger encoder, and a search on validation labels. Meant for a GPU.
embed: {model: sentence-transformers/all-mpnet-base-v2, tokens: 384}
explain: {local_model: HuggingFaceTB/SmolLM2-360M-Instruct}
semantic: {candidates: 16, tokens: 64, pairs_per_node: 20, model: HuggingFaceTB/SmolLM2-135M-Instruct}
methods: {text: {trials: 10}, directed: {trials: 10}, gcn: {trials: 10}, sage: {trials: 10}, gat: {trials: 10}}
finetune: {tokens: 256, tokens_per_node: 2000, learning_rate: 4.0e-5, dropout: true}
stage:
  selector: {text_tokens: 256, explanation_tokens: 64}
  plm: {tokens: 384, tokens_per_node: 2000, learning_rate: 4.0e-5, dropout: true}
odin:
  encoder: {model: sentence-transformers/all-MiniLM-L12-v2, tokens: 256, training_tokens: 128, links_per_node: 4}
  tune: {examples_per_node: 4}
light_odin:
  encoder: {model: sentence-transformers/all-MiniLM-L6-v2, tokens: 256, training_tokens: 128, links_per_node: 4}
  tune: {examples_per_node: 4}
