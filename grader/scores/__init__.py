"""What is stored of each student, and what it adds up to. Others import all but `formgrader`."""
