"""The one short text from which an agent takes the work up again."""
