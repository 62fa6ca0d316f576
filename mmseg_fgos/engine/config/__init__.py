"""Finding configs, and changing them."""
