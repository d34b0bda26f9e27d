# G²rammar's Figure 4: the thresholds of HUB, BRIDGE and STRONG.
train: {methods: [grammar]}
compare:
  variants:
    hub 0.7: {grammar.hub_quantile: 0.7, g2rammar.classifier.hub_quantile: 0.7}
    hub 0.8: {grammar.hub_quantile: 0.8, g2rammar.classifier.hub_quantile: 0.8}
    hub 0.9: {grammar.hub_quantile: 0.9, g2rammar.classifier.hub_quantile: 0.9}
    bridge 0.7: {grammar.bridge_quantile: 0.7}
    bridge 0.8: {grammar.bridge_quantile: 0.8}
    bridge 0.9: {grammar.bridge_quantile: 0.9}
    jaccard 0.3: {grammar.strong_quantile: null, grammar.strong_above: 0.3}
    jaccard 0.5: {grammar.strong_quantile: null, grammar.strong_above: 0.5}
    jaccard 0.7: {grammar.strong_quantile: null, grammar.strong_above: 0.7}
