"""One table of cases, read by `python -m bench.ratios`, pytest-benchmark and asv."""
