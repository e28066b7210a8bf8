# @package hydra
launcher:
  _target_: hydra_plugins.liftgate_launcher.GridLauncher
sweeper:
  _target_: hydra_plugins.liftgate_launcher.GridSweeper
