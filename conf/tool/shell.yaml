_target_: runner.plugins.tools.shell.Shell
