"""From a request in plain words to a plan.

Only `router`, `knowledge`, `studying` and `consulting` do any I/O.
"""
