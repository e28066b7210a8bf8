"""Views of a stored sweep: terminal, files and MLflow."""
