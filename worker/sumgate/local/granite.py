"""Rewrites a dense IBM Granite model as the Llama model that computes the same.

Ollama imports no Granite weights. A dense Granite is a Llama with four constant factors, and each
can be multiplied into the weights beside it.
"""

import json
import math
from pathlib import Path
from typing import Any

from sumgate.local.cache import require_extra

TEMPLATE = (
    "{{ range .Messages }}"
    "<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>\n"
    "{{ end }}<|start_of_role|>assistant<|end_of_role|>"
)
"""Granite's chat format, in Ollama's template language."""


def is_dense_granite(folder: Path) -> bool:
    """Granite 4.0 has one architecture's name, with or without experts and Mamba layers."""
    try:
        config = json.loads((folder / "config.json").read_bytes())
        kind = config["model_type"]
    except (ValueError, TypeError, KeyError):
        return False  # Ollama says what is wrong with it
    return kind == "granite" or (
        kind == "granitemoehybrid"
        and not config.get("num_local_experts")
        and set(config.get("layer_types") or ()) == {"attention"}
        and config.get("position_embedding_type") == "rope"
    )


def rewrite_as_llama(folder: Path) -> None:
    """Files are replaced and never written to, since they may be links to the user's own."""
    for module in ("ml_dtypes", "safetensors"):
        require_extra(module, "importing a Granite model")
    import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
    from safetensors.numpy import load_file, save_file

    config = json.loads((folder / "config.json").read_bytes())
    factors = _factors(config)
    for file in sorted(folder.glob("*.safetensors")):
        tensors = {}
        for old_name, old in load_file(file).items():
            name = old_name.replace("shared_mlp.output_linear", "mlp.down_proj")
            new = (old.astype("float32") * factors.get(name.split(".")[-2], 1.0)).astype("float16")
            if (both := "shared_mlp.input_linear") in name:
                tensors[name.replace(both, "mlp.gate_proj")] = new[: len(new) // 2]
                tensors[name.replace(both, "mlp.up_proj")] = new[len(new) // 2 :]
            else:
                tensors[name] = new
        file.unlink()
        save_file(tensors, file)
    (folder / "config.json").unlink()
    llama = config | {"architectures": ["LlamaForCausalLM"], "model_type": "llama"}
    (folder / "config.json").write_text(json.dumps(llama))


def _factors(config: dict[str, Any]) -> dict[str, float]:
    head_size = config["hidden_size"] // config["num_attention_heads"]
    return {
        "embed_tokens": config["embedding_multiplier"],
        # Llama divides attention scores by the root of the head's size.
        "q_proj": config["attention_multiplier"] * math.sqrt(head_size),
        "o_proj": config["residual_multiplier"],
        "down_proj": config["residual_multiplier"],
        # The output layer may be the embedding itself, so the last norm takes its factor back.
        "lm_head": config["embedding_multiplier"],
        "norm": 1 / (config["embedding_multiplier"] * config["logits_scaling"]),
    }
