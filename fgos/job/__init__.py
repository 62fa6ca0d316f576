"""A job: its photographs, what was found in them, and what people made of that."""
