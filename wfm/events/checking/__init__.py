"""`wfm check`: what must not be committed."""
