"""How an agent worked on a coding task, whether or not it solved it."""
