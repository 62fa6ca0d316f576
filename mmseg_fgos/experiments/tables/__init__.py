"""From stored runs to tables, plots and pages."""
