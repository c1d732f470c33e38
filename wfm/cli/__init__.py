"""The command line: each command parses its options, calls one function and prints the result.

A command imports its implementation inside its function, to keep start-up and help fast.
"""
