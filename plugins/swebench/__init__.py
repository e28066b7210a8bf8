"""SWE-bench (Jimenez et al., 2024): real issues, graded by the tests that came with their fixes."""
