# A panel answers, a judge compares, a synthesiser writes the answer. Where you can, mix vendors on the panel.
_target_: runner.plugins.agents.fusion.Fusion
panel: [mid, weak, top]
judge: top
synthesiser: mid
