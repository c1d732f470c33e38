"""Stored runs of workflows and of `wfm implement`: their event logs, and how to find them."""
