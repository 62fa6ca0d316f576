"""The report and the review app."""
