"""The review app's server."""
