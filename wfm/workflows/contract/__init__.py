"""The contract that workflows must meet, and their grades against it."""
