"""A student's uploads, and the answers and extra material in them. Nothing here runs their code."""
