"""Ranked candidates for a disease or a miRNA, and case studies that check them against other databases."""
