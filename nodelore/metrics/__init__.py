"""Accuracy, calibration and ranking."""
