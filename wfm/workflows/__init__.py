"""Workflow definitions: their format, and how they are found, loaded, validated and edited."""
