"""Finding the notes that answer a question: by their words and, with the extra, by meaning."""
