"""`wfm dashboard`: one page, which needs nothing but itself, of what wfm has on record."""
