"""Learns from the records of finished runs. It needs no model."""
