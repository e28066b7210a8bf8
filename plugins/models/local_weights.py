"""Fetches a Llama-shaped model and converts it for CTranslate2, whose own converter would need PyTorch."""

from __future__ import annotations

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from runner import InputError, Json

FILES = ("config.json", "tokenizer.json", "model.safetensors")
SOURCE_CONFIG = "source.json"  # CTranslate2 writes a config.json of its own
START, END = "<|im_start|>", "<|im_end|>"
FORMAT = 1  # raise it when `_convert` writes something else


def digest(folder: Path) -> str:
    """Identifies a folder's model by content."""
    whole = hashlib.sha256()
    for name in FILES:
        with (folder / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def download(repository: str, revision: str, files: Sequence[str] = FILES) -> Path:
    from huggingface_hub import hf_hub_download

    if files == FILES:  # the weights take a while
        print(f"Fetching {repository} from the model hub (once).", file=sys.stderr)
    try:
        paths = [hf_hub_download(repository, name, revision=revision) for name in files]
    except Exception as error:  # the client lets its transport's errors through, beside its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"Could not fetch {repository} from the model hub: {cause}\n"
            f"Check the connection and run again, or give model.path=FOLDER with its {', '.join(FILES)}, "
            "or set ANTHROPIC_API_KEY to run on Claude."
        ) from error
    return Path(paths[0]).parent


def converted(key: str, source: Callable[[], Path]) -> Path:
    """The converted model's folder in the user's cache. `source` is asked for the original only if there is none."""
    from filelock import FileLock
    from huggingface_hub import constants

    folder = Path(constants.HF_ASSETS_CACHE, "liftgate", f"{key}-int8-{FORMAT}")
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _publish(source(), folder)
    except OSError as error:
        raise InputError(f"Could not store the local model in {folder}: {error}. HF_HOME moves that cache.") from error
    return folder


def _publish(source: Path, folder: Path) -> None:
    """The folder appears whole or not at all, so an interrupted conversion is never loaded."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        try:
            _convert(source, draft)
        except (KeyError, ValueError) as error:
            raise InputError(f"{source} does not hold a whole model of SmolLM2's kind: {error!r}") from error
        shutil.copyfile(source / "tokenizer.json", draft / "tokenizer.json")
        shutil.copyfile(source / "config.json", draft / SOURCE_CONFIG)
        draft.rename(folder)


def _convert(source: Path, out: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config["model_type"] != "llama" or any(config.get(k) for k in ("rope_scaling", "attention_bias", "mlp_bias")):
        raise ValueError("only the plain Llama architecture is supported")
    spec = _specification(config, _tensors(source / "model.safetensors"))
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json"))
    spec.config.bos_token, spec.config.eos_token, spec.config.unk_token = START, END, END
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(out))


def _vocabulary(path: Path) -> list[str]:
    tokenizer = json.loads(path.read_bytes())
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    if START not in ids or END not in ids:
        raise ValueError(f"its tokenizer lacks the chat markers {START} and {END}")
    return sorted(ids, key=ids.get)


def _tensors(path: Path) -> Callable[[str], Any]:
    """Reads a layer's weights as float32. The safetensors library cannot give bfloat16 to NumPy."""
    import numpy as np

    raw = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:start].tobytes())

    def read(layer: str) -> Any:
        entry = header[f"{layer}.weight"]
        data = raw[start:][slice(*entry["data_offsets"])]
        if entry["dtype"] == "BF16":  # the upper half of a float32
            return (data.view("<u2").astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        return data.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).astype("<f4").reshape(entry["shape"])

    return read


def _specification(config: Json, read: Callable[[str], Any]) -> Any:
    import numpy as np
    from ctranslate2.specs import Activation, TransformerDecoderModelSpec

    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config["num_key_value_heads"],
        activation=Activation.SWISH,
        pre_norm=True,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,  # all of each head
        rotary_interleave=False,
        rotary_base=config.get("rope_parameters", config)["rope_theta"],
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = read("model.embed_tokens")
    decoder.projection.weight = decoder.embeddings.weight if config.get("tie_word_embeddings") else read("lm_head")
    decoder.layer_norm.gamma = read("model.norm")
    for index, layer in enumerate(decoder.layer):
        prefix = f"model.layers.{index}"
        attention, feed_forward = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = read(f"{prefix}.input_layernorm")
        attention.linear[0].weight = np.concatenate([read(f"{prefix}.self_attn.{part}_proj") for part in "qkv"])
        attention.linear[1].weight = read(f"{prefix}.self_attn.o_proj")
        feed_forward.layer_norm.gamma = read(f"{prefix}.post_attention_layernorm")
        feed_forward.linear_0.weight = read(f"{prefix}.mlp.gate_proj")
        feed_forward.linear_0_noact.weight = read(f"{prefix}.mlp.up_proj")
        feed_forward.linear_1.weight = read(f"{prefix}.mlp.down_proj")
    return spec
