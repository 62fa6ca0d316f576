"""The pages: report.html, to send, and the review app."""
