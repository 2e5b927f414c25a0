"""What an application imports. Nothing here imports the linter."""
