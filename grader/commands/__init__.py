"""What each `grader` command does and prints. `grader.cli` lists them."""
