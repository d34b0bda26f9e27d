# G²rammar's Figure 3, left: the weight of structure against AMI.
train: {methods: [grammar]}
compare:
  variants:
    alpha 0.0: {semantic.alpha: 0.0}
    alpha 0.2: {semantic.alpha: 0.2}
    alpha 0.5: {semantic.alpha: 0.5}
    alpha 0.8: {semantic.alpha: 0.8}
    alpha 1.0: {semantic.alpha: 1.0}
