"""`wfm implement --agent`: an agent writes missing fixes, and corrects failed ones."""
