"""Speed and memory benchmarks. Run `python -m benchmarks --help` in the checkout."""
