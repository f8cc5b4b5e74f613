"""Data in large files and on a cluster."""
