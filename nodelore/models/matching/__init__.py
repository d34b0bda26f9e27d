"""Baselines for the ranking tasks that read frozen features."""
