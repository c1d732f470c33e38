"""All access to git. Other packages use the named functions here, and never run git themselves.

The git command does everything that involves a repository. libgit2 only diffs bytes in memory, in
`diff`: it cannot open SHA-256 or reftable repositories, it ignores hooks, signing and filters, and
it is slow to import.
"""
