"""The entry point of `python -m assignment2`."""

from assignment2.installation import explaining_failed_imports

with explaining_failed_imports():
    from assignment2.commands.cli import main

if __name__ == "__main__":
    main()
