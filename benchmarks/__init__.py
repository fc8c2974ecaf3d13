"""The programs behind docs/figures.md. Run each as `python -m benchmarks.NAME`."""
