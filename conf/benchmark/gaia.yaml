# GAIA, from the Hugging Face hub (it is gated: set HF_TOKEN) or from benchmark.path=FOLDER.
defaults:
  - scorer: gaia
  - /gaia/pace
  - _self_
_target_: runner.plugins.gaia.benchmark.Gaia
tools: [file_read, web_search]
private: true
holdout: 0
