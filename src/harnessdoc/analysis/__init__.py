"""Source code to call-site records. The only package that imports astroid."""
