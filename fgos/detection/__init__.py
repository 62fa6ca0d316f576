"""Finding cracks in a photograph."""
