# The keyless model: SmolLM2-135M-Instruct on this machine's CPU. Its first use downloads 270 MB.
_target_: runner.plugins.models.local.Local
price: {input: 0, output: 0}
