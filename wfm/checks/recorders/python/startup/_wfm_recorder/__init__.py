"""The part of the Python recorder that runs in the project's processes, on Python 3.8 or later.

Every Python process of a command imports `start`, so modules import only what Python has loaded
anyway, and the rest waits until a runner starts or a measured file is executed.
"""
