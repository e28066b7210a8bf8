# One worker for each document. A role that is left as {} is the inner agent on the arm's model.
_target_: runner.plugins.agents.hierarchy.Hierarchy
worker: {}
synthesiser: {}
router: {}
