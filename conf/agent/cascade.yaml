# Two samples of the weak tier; if they disagree, the mid tier; if its answer fails the gate, fusion.
_target_: runner.plugins.agents.cascade.Cascade
weak: weak
mid: mid
top: {use: fusion}
