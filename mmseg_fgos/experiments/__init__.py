"""Comparisons: running many trainings, and the tables and plots of their results."""
