"""Races gradfit against pure NumPy and other libraries, and checks that all reach the same answer."""
