"""A real server on loopback, with a Llama-style model from the hub."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import gguf
import huggingface_hub
import safetensors.torch


def write_gguf(name, path, dtype="float32"):
    """conda-forge's llama.cpp comes without its converter. ``dtype`` is that of the matrices."""
    files = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    *texts, weights = (huggingface_hub.hf_hub_download(name, file) for file in files)
    config, tokenizer, chat = (json.loads(Path(each).read_bytes()) for each in texts)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, tokenizer, config, chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, tensor in safetensors.torch.load_file(weights).items():
        if count := heads.get(key.split(".")[-2]):
            # transformers rotates the two halves of a head against each other, and llama.cpp its neighbours.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
        values = tensor.float().numpy().astype(dtype if tensor.dim() > 1 else "float32")
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return str(path)


def _add_tokenizer(writer, tokenizer, config, template):
    vocabulary, special = tokenizer["model"]["vocab"], {each["id"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(vocabulary))])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for(server, url):
    """Return when the server process answers a request for its models."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        assert server.poll() is None, "the server has exited"
        with contextlib.suppress(OSError), direct.open(f"{url}/models"):
            return
        time.sleep(0.1)


@contextlib.contextmanager
def running(*command):
    """Start a server, and give its base URL once it lists its model."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet) as server:
        try:
            wait_for(server, url)
            yield url
        finally:
            server.kill()
