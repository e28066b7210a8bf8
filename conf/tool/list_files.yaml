_target_: runner.plugins.tools.files.ListFiles
