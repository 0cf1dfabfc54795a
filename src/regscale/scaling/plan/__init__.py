"""How many rows a goal takes."""
