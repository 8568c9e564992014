"""smollm_to_gguf.py OUT: downloads SmolLM2-135M-Instruct, and writes it for llama.cpp in 8 bits.

conda-forge's llama.cpp has the `gguf` library but no converter.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy the weights' bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def add_dimensions(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave_halves(matrix: np.ndarray, head_size: int) -> np.ndarray:
    """The checkpoint rotates a head's row i with row i + half; llama.cpp rotates neighbours."""
    head, place = np.divmod(np.arange(len(matrix)), head_size)
    return matrix[head * head_size + place // 2 + place % 2 * (head_size // 2)]


def add_weights(writer: gguf.GGUFWriter, config: dict, folder: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, stored in load_file(folder / "model.safetensors").items():
        weight = stored.astype(np.float32)
        if ".q_proj." in name or ".k_proj." in name:
            weight = interleave_halves(weight, head_size)
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim == 2 else "F32"]
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]),
            gguf.quantize(weight, kind),
            raw_dtype=kind,
        )


def convert(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "llama")
    add_dimensions(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, config, folder)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as downloads:
        for file in FILES:
            hf_hub_download(MODEL, file, local_dir=downloads)
        convert(Path(downloads), Path(sys.argv[1]))
