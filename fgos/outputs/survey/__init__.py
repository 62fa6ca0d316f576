"""From reviewed results to a signed survey: width classes, PDF, XLSX, DXF and revisions."""
