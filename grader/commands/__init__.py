"""What each `grader` command does and prints. `grader.commands.cli` lists them."""
