"""Restart and Run All, then save. It is run by a student's Python, so it imports nothing of ours."""

import sys

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

if __name__ == "__main__":
    notebook = nbformat.read(path := sys.argv[1], 4)
    try:
        NotebookClient(notebook, kernel_name="python3").execute()
    except CellExecutionError as error:
        sys.exit(f"{path}: {error.ename}: {error.evalue}")
    finally:
        nbformat.write(notebook, path)
