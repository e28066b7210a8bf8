"""Steps that an arm runs in the workspace before its agent starts."""
