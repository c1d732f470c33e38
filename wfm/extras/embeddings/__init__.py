"""Optional search by meaning, with the MiniLM model."""
