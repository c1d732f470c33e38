"""The runs that a run's phases start, and what each hands to those that follow."""
