"""`wfm dashboard`: one self-contained HTML page of wfm's records."""
