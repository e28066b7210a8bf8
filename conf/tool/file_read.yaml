_target_: runner.plugins.tools.file_read.FileRead
