"""What an agent, a person and the run's issue are told."""
