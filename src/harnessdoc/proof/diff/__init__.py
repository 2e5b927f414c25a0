"""What changed in model spend between a git revision and the work tree."""
