"""Amendments to workflows: created from observations, decided by a person, and then measured.

Each step in a proposal's life is stored as a `ProposalRecord`. The `ProposalStore` folds those into
one `ProposalState` for each problem, and a `Proposal` is that state as it is shown.
"""
