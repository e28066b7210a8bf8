# Five invented tasks in GAIA's style. They need no hub token and no web. Fewer than three passes exit 1.
defaults:
  - scorer: gaia
  - _self_
_target_: runner.plugins.gaia.smoke.GaiaSmoke
tools: [file_read]
analysis: gaia_smoke
holdout: 0
