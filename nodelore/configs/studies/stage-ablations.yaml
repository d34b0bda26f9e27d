# STAGE's ablations: without explanations, and with two plain ways of cutting text to the budget.
train: {methods: [stage]}
compare:
  variants:
    full: {}
    no explanations: {train.explanations: false}
    head truncation: {stage.selector.scores: head}
    random tokens: {stage.selector.scores: random}
