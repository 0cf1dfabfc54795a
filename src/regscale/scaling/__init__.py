"""How the best penalty and the risk move with the number of rows."""
