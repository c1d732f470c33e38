"""One module for each agent's protocol, each with an `event.Host`; and what they share."""
