"""Replays cases through the application, as it is and in variants, under a budget."""
