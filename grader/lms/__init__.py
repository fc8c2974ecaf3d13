"""Other systems, in and out. Others import `collect`, `export`, `gradescope` and `nbgrader`."""
