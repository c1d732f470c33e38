"""What a workflow must deliver, and how far each one does."""
