"""Recognising and running notebooks. `grader` may import all but `kernel_side` and `serve`."""
