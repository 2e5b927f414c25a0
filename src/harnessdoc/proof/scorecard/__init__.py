"""Reduces a harness's trace to scores. The same events always give the same card."""
