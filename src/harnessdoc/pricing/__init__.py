"""A model id, token counts and a day to dollars, or to "unpriced"."""
