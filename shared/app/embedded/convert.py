"""Turn SmolLM3's published weights into the 4-bit GGUF file that llama.cpp reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy to read bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

SHARDS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
SOURCE_FILES = ("config.json", "tokenizer.json", *SHARDS)
Q4_0, Q8_0 = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0


def convert(
    source: Path, target: Path, template: str, progress: Callable[[int, int], None]
) -> None:
    """Write `target` from the `SOURCE_FILES` in `source`, reporting (tensors done, tensors)."""
    config = _read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "smollm3")
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)
    writer.add_chat_template(template)
    _add_tensors(writer, source, config, progress)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([_token_type(added.get(token)) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _token_type(added: dict[str, Any] | None) -> gguf.TokenType:
    if added is None:
        return gguf.TokenType.NORMAL
    return gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED


def _add_tensors(
    writer: gguf.GGUFWriter,
    source: Path,
    config: dict[str, Any],
    progress: Callable[[int, int], None],
) -> None:
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    shard_of: dict[str, Path] = {}
    for shard in SHARDS:
        with safe_open(source / shard, "numpy") as file:
            shard_of |= dict.fromkeys(file.keys(), source / shard)
    for done, (name, weights) in enumerate(shard_of.items(), start=1):
        # Opened anew for each tensor, or the whole mapping would stay in memory.
        with safe_open(weights, "numpy") as file:
            tensor = file.get_tensor(name).astype(np.float32)
        if "q_proj" in name:
            tensor = _interleave(tensor, config["num_attention_heads"])
        elif "k_proj" in name:
            tensor = _interleave(tensor, config["num_key_value_heads"])
        gguf_name = f"{gguf_names[name.removesuffix('.weight')]}.weight"
        if tensor.ndim == 1:
            writer.add_tensor(gguf_name, tensor)
        else:
            # The embeddings also choose the next token, and lose the most at four bits.
            kind = Q8_0 if "embed" in name else Q4_0
            writer.add_tensor(gguf_name, gguf.quantize(tensor, kind), raw_dtype=kind)
        progress(done, len(shard_of))


def _interleave(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face rotates the two halves of a head; llama.cpp rotates neighbouring rows."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
