# Grade-school word problems, from the hub or from benchmark.path=test.jsonl
defaults:
  - scorer: final_answer
  - _self_
_target_: runner.plugins.benchmarks.gsm8k.Gsm8k
