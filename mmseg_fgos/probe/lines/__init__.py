"""Training the networks that read along each line."""
