"""Fetches SmolLM2-135M-Instruct from the Hugging Face hub and writes it as the GGUF file that llama.cpp reads."""

import json
import sys
from importlib import import_module
from pathlib import Path

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

# These live only in the environment that llama.py makes. ml_dtypes teaches numpy the weights' type.
gguf, hub, _, safetensors = map(import_module, ["gguf", "huggingface_hub", "ml_dtypes", "safetensors.numpy"])


def main(target: str) -> None:
    config, tokenizer, settings = (
        json.loads(Path(hub.hf_hub_download(MODEL, f"{name}.json")).read_text())
        for name in ["config", "tokenizer", "tokenizer_config"]
    )
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if it in special else gguf.TokenType.NORMAL for it in tokens])
    writer.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in safetensors.load_file(hub.hf_hub_download(MODEL, "model.safetensors")).items():
        weights = stored.astype("float32")
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows, where the hub's layout rotates a head's two halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()


if __name__ == "__main__":
    main(sys.argv[1])
