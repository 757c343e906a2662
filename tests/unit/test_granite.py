import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from sumgate.local.granite import is_dense_granite, rewrite_as_llama

CONFIG = {
    "model_type": "granitemoehybrid",
    "layer_types": ["attention"],
    "position_embedding_type": "rope",
    "num_local_experts": 0,
    "hidden_size": 8,
    "num_attention_heads": 2,
    "embedding_multiplier": 8,
    "attention_multiplier": 0.125,
    "residual_multiplier": 0.5,
    "logits_scaling": 4,
}


@pytest.mark.parametrize(
    "other",
    [{"model_type": "llama"}, {"num_local_experts": 4}, {"layer_types": ["attention", "mamba"]}],
)
def test_other_models_are_left_to_ollama(tmp_path, other):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | other))
    assert not is_dense_granite(tmp_path)


def test_the_factors_go_into_the_weights_and_the_users_files_stay_as_they_are(tmp_path):
    (own := tmp_path / "own").mkdir()
    (staged := tmp_path / "staged").mkdir()
    parts = ("embed_tokens", "norm", "q_proj", "k_proj", "o_proj", "shared_mlp.output_linear")
    weights = {f"model.{part}.weight": np.ones(1, ml_dtypes.bfloat16) for part in parts}
    weights["model.shared_mlp.input_linear.weight"] = np.array([3, 5], ml_dtypes.bfloat16)
    save_file(weights, own / "model.safetensors")
    (own / "config.json").write_text(json.dumps(CONFIG))
    before = {file: file.read_bytes() for file in own.iterdir()}
    for file in before:
        (staged / file.name).hardlink_to(file)

    assert is_dense_granite(staged)
    rewrite_as_llama(staged)

    found = load_file(staged / "model.safetensors")
    assert {name.split(".")[-2]: value.item() for name, value in found.items()} == {
        **{"embed_tokens": 8, "norm": 1 / 32, "q_proj": 0.25, "k_proj": 1, "o_proj": 0.5},
        **{"gate_proj": 3, "up_proj": 5, "down_proj": 0.5},
    }
    assert json.loads((staged / "config.json").read_text())["architectures"] == ["LlamaForCausalLM"]
    assert {file: file.read_bytes() for file in own.iterdir()} == before
