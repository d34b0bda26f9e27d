"""Odin and Light Odin: an encoder whose layers attend to a token aggregated from the neighbours."""
