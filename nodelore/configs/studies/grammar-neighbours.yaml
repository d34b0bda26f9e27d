# G²rammar's Figure 3, right: the number of semantic neighbours, K′.
train: {methods: [grammar]}
semantic: {candidates: 20}
compare:
  variants:
    1 kept: {semantic.keep: 1}
    5 kept: {semantic.keep: 5}
    10 kept: {semantic.keep: 10}
    15 kept: {semantic.keep: 15}
    20 kept: {semantic.keep: 20}
