"""Programs that run in place of `go`, `cargo` and their test binaries, during a recorded check.

They start once for each test binary, so they import only the standard library and each other.
"""
