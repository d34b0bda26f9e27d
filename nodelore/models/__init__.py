"""Everything that learns or runs a network. Imports on a bare PyTorch image."""
