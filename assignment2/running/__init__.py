"""Running a student's notebooks in a kernel, and judging their answers from another process.

Start with `run`, which runs a submission. `kernel` starts and limits the processes, `judge` and
`kernel_side` are what each process does, and `wire` carries the calls between the two.
"""
