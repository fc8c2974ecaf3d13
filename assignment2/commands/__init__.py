"""The `assignment2` commands, which students run in their own folder.

Start with `cli`, which lists them. `check`, `submit`, `update` and `parse` each have a module, and
`student_folder` finds the files that make up a submission.
"""
