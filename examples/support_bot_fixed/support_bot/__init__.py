"""Customer support for an outdoor equipment shop."""
