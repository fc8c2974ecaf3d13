"""Running a student's notebooks in a kernel, and judging their answers from outside it."""
