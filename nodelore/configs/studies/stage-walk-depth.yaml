# STAGE's Table 5: walk depth against nodes, tokens, time and memory. All rows share one selector.
train: {methods: [stage]}
compare:
  variants:
    0 steps: {stage.plm.walk_steps: 0}
    8 steps: {stage.plm.walk_steps: 8}
    16 steps: {stage.plm.walk_steps: 16}
    24 steps: {stage.plm.walk_steps: 24}
    32 steps: {stage.plm.walk_steps: 32}
