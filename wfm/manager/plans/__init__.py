"""From a route to a plan, which is run as one workflow whose phases are the chosen ones."""
