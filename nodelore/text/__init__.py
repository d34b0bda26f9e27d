"""Terms, explanations, lexical features and nearest neighbours."""
