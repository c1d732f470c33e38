"""The command line: parse, call one function, render.

Modules that define commands import little, since start-up time is a feature.
"""
