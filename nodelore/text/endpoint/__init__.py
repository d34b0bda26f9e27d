"""Asking an OpenAI-compatible endpoint: once for each prompt, within caps, and through faults."""
