"""From a request in plain words to a plan. Only `router`, `knowledge` and `consulting` do I/O."""
