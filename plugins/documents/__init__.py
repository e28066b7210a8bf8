"""Files as a model can take them: text and images."""
