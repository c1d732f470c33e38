"""Grades and imports workflows that are written as plain prose."""
