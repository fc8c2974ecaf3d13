"""Reading a notebook and running its tests. `grader` may import all but `kernel_side`."""
