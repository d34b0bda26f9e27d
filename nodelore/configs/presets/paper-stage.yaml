# STAGE as published: RoBERTa-base, 512 tokens, and none of G²rammar's annotations. Meant for a GPU.
stand_ins:
  - >-
    STAGE's explanations came from GPT-3.5, which is retired. This run takes them from --llm-url or --llm-replies
    if one is given, and otherwise from the embedded glossary.
embed: {model: FacebookAI/roberta-base, tokens: 512}
semantic: {pairs_per_node: 0}
train: {methods: [stage], roles: false, semantic: false, refit: false}
stage:
  selector: {text_tokens: 320, explanation_tokens: 190, learning_rate: 1.0e-3, epochs: 100}
  plm:
    tokens: 512
    epochs: 4
    tokens_per_node: null
    batch: 8
    learning_rate: 5.0e-5
    label_smoothing: 0.3
    dropout: true
    tune_embeddings: true
    target_shares: 1
