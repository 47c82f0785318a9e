"""Convert a Hugging Face model to the GGUF file that llama.cpp loads.

Covers the two families that local-model.sh serves: SmolLM chat models and BERT sentence embedders.
Anything else is refused, because a near miss converts cleanly and then answers with gibberish.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError
from numpy.typing import NDArray

Json = dict[str, Any]
Weights = NDArray[np.float32]

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "bert": gguf.MODEL_ARCH.BERT,
}

# On conda-forge's CPU build, 8-bit weights generate faster than both 4-bit and 16-bit ones.
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0

LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class UnsupportedModelError(Exception):
    """The model needs something that this converter does not write."""


def read_json(path: Path) -> Json:
    value: Json = json.loads(path.read_bytes())
    return value


def read_tensors(folder: Path) -> Iterator[tuple[str, Weights]]:
    """Yield the floating-point tensors of a model, one in memory at a time.

    A safetensors file is an 8-byte length, a JSON index of that length, then the data.
    """
    paths = sorted(folder.glob("model*.safetensors"))
    if not paths:
        raise UnsupportedModelError("it has no safetensors weights")
    for path in paths:
        with path.open("rb") as file:
            index_size = int.from_bytes(file.read(8), "little")
            index = json.loads(file.read(index_size))
            index.pop("__metadata__", None)
            for name, entry in index.items():
                if entry["dtype"] == "I64":  # BERT stores its position ids with the weights.
                    continue
                start, end = entry["data_offsets"]
                file.seek(8 + index_size + start)
                yield name, to_float32(file.read(end - start), entry["dtype"]).reshape(entry["shape"])


def to_float32(data: bytes, dtype: str) -> Weights:
    if dtype == "BF16":  # numpy has no bfloat16, which is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if dtype in ("F16", "F32"):
        return np.frombuffer(data, "<f2" if dtype == "F16" else "<f4").astype(np.float32)
    raise UnsupportedModelError(f"it stores weights as {dtype}")


def interleave_rotary_pairs(weights: Weights, heads: int) -> Weights:
    """Reorder each head's rows: transformers rotates row i with i + half, llama.cpp with its neighbour."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[np.stack([rows[:, 0], rows[:, 1]], axis=-1).ravel()]


def pre_tokenizer_name(tokenizer: Json) -> str:
    """Name the splitter, among those built into llama.cpp, that matches the tokenizer's own."""
    match (tokenizer["pre_tokenizer"] or {}).get("pretokenizers"):
        case [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel", "use_regex": True}]:
            return "smollm"
        case [{"pattern": {"Regex": pattern}}, {"type": "ByteLevel"}] if pattern == LLAMA3_SPLIT:
            return "llama-bpe"
    raise UnsupportedModelError("its tokenizer splits text unlike SmolLM2's and SmolLM3's")


def read_vocabulary(tokenizer: Json, size: int) -> tuple[list[str], list[gguf.TokenType]]:
    """List tokens and their kinds by id, padded to the size of the embedding table."""
    tokens = [f"[unassigned{i}]" for i in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, i in tokenizer["model"]["vocab"].items():
        tokens[i], kinds[i] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    return tokens, kinds


def describe_chat_model(out: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    if config.get("rope_scaling"):
        raise UnsupportedModelError("it uses RoPE scaling")
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    out.add_quantization_version(gguf.GGML_QUANT_VERSION)
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    tokenizer = read_json(folder / "tokenizer.json")
    tokens, kinds = read_vocabulary(tokenizer, config["vocab_size"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(pre_tokenizer_name(tokenizer))
    out.add_token_list(tokens)
    out.add_token_types(kinds)
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)  # The chat template writes every control token itself.

    template_file = folder / "chat_template.jinja"
    if template_file.exists():
        template = template_file.read_text(encoding="utf-8")
    else:
        template = read_json(folder / "tokenizer_config.json").get("chat_template", "")
    if "<|im_start|>" not in template:
        raise UnsupportedModelError("it is not an instruct model with a ChatML template")
    out.add_chat_template(template)


def describe_embedding_model(out: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    pooling_file = folder / "1_Pooling" / "config.json"
    if not pooling_file.exists():
        raise UnsupportedModelError("it is not a sentence-transformers model")
    tokenizer = read_json(folder / "tokenizer.json")
    if tokenizer["model"].get("type") != "WordPiece" or not tokenizer["normalizer"].get("lowercase"):
        raise UnsupportedModelError("its tokenizer is not lower-casing WordPiece")
    pooling = read_json(pooling_file)
    if pooling.get("pooling_mode_mean_tokens"):
        out.add_pooling_type(gguf.PoolingType.MEAN)
    elif pooling.get("pooling_mode_cls_token"):
        out.add_pooling_type(gguf.PoolingType.CLS)
    else:
        raise UnsupportedModelError("it pools by neither the mean nor the first token")
    out.add_file_type(gguf.LlamaFileType.ALL_F32)
    out.add_causal_attention(False)
    out.add_layer_norm_eps(config["layer_norm_eps"])

    tokens, kinds = read_vocabulary(tokenizer, config["vocab_size"])
    out.add_tokenizer_model("bert")
    # WordPiece marks the continuation of a word; llama.cpp marks its start.
    out.add_token_list(
        [
            text if kind != gguf.TokenType.NORMAL else text[2:] if text.startswith("##") else "\u2581" + text
            for text, kind in zip(tokens, kinds, strict=True)
        ]
    )
    out.add_token_types(kinds)
    out.add_token_type_count(config["type_vocab_size"])
    out.add_bos_token_id(tokens.index("[CLS]"))
    out.add_sep_token_id(tokens.index("[SEP]"))
    out.add_unk_token_id(tokens.index("[UNK]"))
    out.add_pad_token_id(tokens.index("[PAD]"))


def add_tensors(out: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    for name, weights in read_tensors(folder):
        if name.startswith("pooler."):  # BERT's classification head, which embeddings do not use.
            continue
        target = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if target is None:
            raise UnsupportedModelError(f"llama.cpp has no place for its tensor {name}")
        if ".q_proj." in name:
            weights = interleave_rotary_pairs(weights, config["num_attention_heads"])
        elif ".k_proj." in name:
            weights = interleave_rotary_pairs(weights, config["num_key_value_heads"])
        if config["model_type"] == "bert" or weights.ndim == 1:  # Too small to be worth rounding.
            out.add_tensor(target, weights)
        else:
            out.add_tensor(target, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION)


def convert(model: str, output: Path, downloads: Path | None) -> str:
    """Write the model as GGUF and return its model_type."""

    def fetch(*patterns: str) -> Path:
        return Path(snapshot_download(model, allow_patterns=list(patterns), cache_dir=downloads))

    # The small files come first, so that a model is refused before gigabytes are downloaded.
    folder = fetch("*.json", "*.jinja")
    config = read_json(folder / "config.json")
    family: str = config.get("model_type", "missing")
    if family not in ARCHITECTURES:
        raise UnsupportedModelError(f"its model_type is {family}, not one of {', '.join(ARCHITECTURES)}")

    out = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[ARCHITECTURES[family]], use_temp_file=True)
    out.add_name(model)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    describe = describe_embedding_model if family == "bert" else describe_chat_model
    describe(out, folder, config)
    add_tensors(out, fetch("model*.safetensors"), config)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return family


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Prints the model's model_type.")
    parser.add_argument("model", help="a Hugging Face model name, as owner/name")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    parser.add_argument("--downloads", type=Path, help="where to download (default: the Hugging Face cache)")
    args = parser.parse_args()
    try:
        print(convert(args.model, args.output, args.downloads))
    except UnsupportedModelError as error:
        sys.exit(f"cannot convert {args.model}: {error}. docs/guides/models.md lists models that work.")
    except (HfHubHTTPError, OSError) as error:
        sys.exit(f"cannot fetch and convert {args.model}; check its name, the network and free disk space: {error}")


if __name__ == "__main__":
    main()
