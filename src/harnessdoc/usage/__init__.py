"""Log files to usage records."""
