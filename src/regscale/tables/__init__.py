"""Reading files and encoding their columns."""
