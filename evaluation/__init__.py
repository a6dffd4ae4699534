"""Metrics, stylized facts, statistical tests and the report."""
