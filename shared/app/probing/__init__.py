"""`model check`: find out what the user's model can do, and which flag would help it."""
