"""Statistics, tables and reports."""
