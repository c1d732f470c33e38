"""Judges an agent's tool call before it happens. This catches shortcuts, and is no sandbox.

It runs on every call, so it imports neither pathlib nor dataclasses, and asks git only about what
it would otherwise deny.
"""
