_target_: runner.plugins.models.scripted.Scripted
price: {input: 0, output: 0}
# The tiers' prices are made up, so that a cascade has something to save. Nothing is paid.
tiers:
  weak: {name: scripted-weak, price: {input: 0.01, output: 0.05}, accuracy: 0.7}
  mid: {name: scripted-mid, price: {input: 0.2, output: 1}, accuracy: 0.8}
  top: {name: scripted-top, price: {input: 0.4, output: 2}, accuracy: 0.9}
