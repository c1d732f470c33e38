"""git's hooks: installing them, and answering them."""
