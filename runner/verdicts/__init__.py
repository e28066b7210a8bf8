"""Pure statistics, the gate, early stopping and readers for result files."""
