_target_: runner.cli.verdicts.transfer_gate
help: Give a PROMOTE or BLOCK verdict on files or stored cells
