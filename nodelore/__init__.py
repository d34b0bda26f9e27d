"""Calibrated labels, missing links and vectors for graphs whose nodes carry text."""
