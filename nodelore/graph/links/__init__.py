"""Finding missing links: embeddings, candidates and their ranking."""
