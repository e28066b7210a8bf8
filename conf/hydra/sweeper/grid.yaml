_target_: hydra_plugins.liftgate_launcher.GridSweeper
max_batch_size: null
params: null
