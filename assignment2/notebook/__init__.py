"""Reading notebooks, matching them to the course's, and merging them. Nothing here runs them."""
