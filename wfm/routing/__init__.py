"""Routes a request in plain words to workflows, and then plans and runs them."""
