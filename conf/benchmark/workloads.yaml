# Two requests for a small HTTP service, one clear and one ambiguous. docs/workloads.md explains the measures.
defaults:
  - scorer: build
  - _self_
_target_: runner.plugins.workloads.benchmark.Workloads
secondary: [behaviour]
analysis: builds
