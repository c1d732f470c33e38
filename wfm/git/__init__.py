"""All access to git.

libgit2 reads objects and history. It ignores hooks, signing, filters and sparse checkouts, so
the git command does everything that involves an index, a work tree, a commit or a ref.
"""
