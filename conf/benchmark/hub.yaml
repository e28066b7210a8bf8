# A data set on the Hugging Face hub: benchmark.dataset=OWNER/NAME
defaults:
  - scorer: final_answer
  - _self_
_target_: runner.plugins.benchmarks.hub.Hub
