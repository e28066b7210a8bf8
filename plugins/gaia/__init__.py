"""GAIA, from download to signed submission. docs/gaia.md is its manual."""
