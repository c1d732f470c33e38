"""Makes the moves that need neither an agent nor a person."""
