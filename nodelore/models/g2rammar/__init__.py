"""G²rammar: a causal language model that reads walks, tagged with structural and semantic grammar."""
