# Verify or revert. A role that is left as {} is the inner agent on the arm's model.
_target_: runner.plugins.agents.guard.Guard
solver: {}
verifier: {}
retries: 2
