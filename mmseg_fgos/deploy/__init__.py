"""Running a trained model fast, exporting it, and measuring its cost."""
