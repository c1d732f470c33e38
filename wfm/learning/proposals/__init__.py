"""Amendments to workflows: drawn up from observations, decided by a person, and then measured.

A `Case` is a change with its evidence, and each step in its life is stored as an `Entry`.
`shelf.py` reads those into a `Docket`, which has one `Matter` for each problem. A `Proposal` is a
matter as it is shown.
"""
