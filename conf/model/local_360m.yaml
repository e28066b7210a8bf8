# A better and slower keyless model. Its first use downloads 725 MB.
use: local
name: SmolLM2-360M-Instruct
