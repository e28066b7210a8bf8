"""Hydra config in, a typed and validated plan out."""
