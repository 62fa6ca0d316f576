"""The structure as a whole: its surfaces and elements, and each crack on it once."""
