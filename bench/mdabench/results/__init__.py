"""Run configurations and records. Nothing here affects a fit."""
