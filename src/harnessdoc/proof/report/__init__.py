"""The report: a project's goals, findings and measured spend on one page."""
