# @package _global_
# Does ADD at low effort beat plain Claude Code at medium, on 30 issues of SWE-bench Lite? docs/swebench.md says how
# to grade it. The grid that ADD's authors published cost $18.
defaults:
  - override /agent: claude_code
  - override /model: sonnet
  - override /prompt: issue
  - override /benchmark: swebench_lite

sample: 30
seed: 0
holdout: 0
baseline: {arm: vanilla, effort: medium}
budget: 30
concurrency: 4

hydra:
  sweeper:
    params:
      arm: vanilla,add_package_issue
      effort: low,medium
