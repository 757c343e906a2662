"""Real t5-small in CTranslate2's format, kept in the user's cache.

Users convert with `ct2-transformers-converter`. That needs PyTorch, which is gigabytes on Linux,
so the tests put the same weights into CTranslate2's model specification themselves.
"""

import json
import shutil
from pathlib import Path

import pytest

from sumgate.local.cache import cache_folder, once

MODEL = "google-t5/t5-small"
REVISION = "df1b051c49625cf57a3d0d8d3863ed4d13564fe4"


@pytest.fixture(scope="session")
def t5_folder():
    folder = cache_folder() / "translators" / REVISION / "t5-small"
    once(folder.with_suffix(".done"), lambda: _convert(folder), intact=folder.is_dir)
    return folder


def _convert(folder):
    import numpy
    from ctranslate2.specs import TransformerSpec
    from huggingface_hub import snapshot_download
    from safetensors.numpy import load_file
    from sentencepiece import SentencePieceProcessor

    files = ["config.json", "model.safetensors", "spiece.model"]
    original = Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=files))
    config = json.loads((original / "config.json").read_text())
    weights = load_file(original / "model.safetensors")
    spec = TransformerSpec.from_config(
        config["num_layers"],
        config["num_heads"],
        pre_norm=True,
        rms_norm=True,
        relative_attention_bias=True,
    )

    def fill(part, prefix, *groups):
        """Each of the part's linear layers is a group of T5's, stacked."""
        part.layer_norm.gamma = weights[f"{prefix.rpartition('.')[0]}.layer_norm.weight"]
        layers = part.linear if hasattr(part, "linear") else [part.linear_0, part.linear_1]
        for layer, names in zip(layers, groups, strict=True):
            layer.weight = numpy.vstack([weights[f"{prefix}.{n}.weight"] for n in names.split()])
        if hasattr(part, "linear"):
            part.queries_scale = 1.0

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = False
        stack.layer_norm.gamma = weights[f"{side}.final_layer_norm.weight"]
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        for number, layer in enumerate(stack.layer):
            block = f"{side}.block.{number}.layer"
            fill(layer.self_attention, f"{block}.0.SelfAttention", "q k v", "o")
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = numpy.int32(128)
            if side == "decoder":
                fill(layer.attention, f"{block}.1.EncDecAttention", "q", "k v", "o")
            fill(layer.ffn, f"{block}.{2 if side == 'decoder' else 1}.DenseReluDense", "wi", "wo")
    for tied in (spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection):
        tied.weight = weights["shared.weight"]
    spec.decoder.scale_outputs = config["d_model"] ** -0.5

    pieces = SentencePieceProcessor(str(original / "spiece.model"))
    vocabulary = [
        pieces.id_to_piece(n) if n < len(pieces) else f"<unused_{n}>"
        for n in range(config["vocab_size"])
    ]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.decoder_start_token = "<pad>"
    spec.validate()
    spec.optimize(quantization="int8")
    folder.mkdir(exist_ok=True)
    spec.save(str(folder))
    shutil.copyfile(original / "spiece.model", folder / "spiece.model")
