"""What a saved model does without the store: new nodes, search and evidence."""
