"""What a finished run leaves: its status page, metrics, digest and retrospective."""
