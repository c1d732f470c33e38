"""The stored runs of workflows and of `wfm implement`: their logs, and where they are."""
