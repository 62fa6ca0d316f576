"""Training the probes of the second opinion."""
