"""Settings, as frozen dataclasses."""
