"""`wfm prove`: which parts of a change the tests hold."""
