"""The commands that students use on their own folder: `check`, `submit` and `update`."""
