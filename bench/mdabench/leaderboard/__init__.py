"""Leaderboards: which records stand on them, and the pages, plots and tables made from those."""
