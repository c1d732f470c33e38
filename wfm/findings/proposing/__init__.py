"""`wfm implement --pr`: one pull request, kept up to date."""
