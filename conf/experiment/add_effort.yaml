# @package _global_
# Does ADD at low effort build better than plain Claude Code at medium, and at what price? It reports metrics only.
defaults:
  - override /agent: claude_code
  - override /model: sonnet
  - override /benchmark: workloads

baseline: {arm: vanilla, effort: medium}
holdout: 0
repeats: 3
budget: 10 # ADD's published costs per build add up to about $6.20 for this grid

hydra:
  sweeper:
    params:
      arm: vanilla,add_package
      effort: low,medium
