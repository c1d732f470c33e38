"""What a run leaves when it ends."""
