"""The public functions: what an agent or a person may do with a run, and what those acts share."""
