"""From photographs to a folder of results."""
