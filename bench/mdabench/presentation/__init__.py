"""Number formatting, the table model with its writers, and plots. Only the plot modules import matplotlib."""
