"""Runs the analysis and the rules: configuration, cache, noqa, baseline and output."""
