"""Workflows that start other workflows, and what one hands to the next."""
