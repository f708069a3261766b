"""A Llama-like model of the hub on onnxruntime and on llama.cpp, converted in their usual ways."""

import json
import subprocess
import sys
import time

import numpy as np

ONNX_PRECISIONS = {"float32": "fp32", "int8": "int8", "int4": "int4"}
GGUF_TYPES = {"int8": "Q8_0", "int4": "Q4_0"}


def onnx_folder(hub_name, weights, folder):
    """Only the last token's logits are computed, as in ours."""
    from huggingface_hub import snapshot_download

    if not (out := folder / f"onnx-{weights}").exists():
        source = snapshot_download(hub_name, allow_patterns=["*.json", "model.safetensors"])
        words = ["-i", source, "-p", ONNX_PRECISIONS[weights], "-e", "cpu", "-c", folder / "cache"]
        words += ["-o", folder / "partial", "--extra_options", "prune_lm_head=true", "hf_token=0"]
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        subprocess.run([*builder, *words], check=True, stdout=sys.stderr)
        (folder / "partial").rename(out)
    return out


def onnxruntime_rates(hub_name, weights, folder, threads, shapes, runs):
    """For each pair of a prompt's length and a count to generate: the best tokens/s of each."""
    import onnxruntime_genai as genai

    config = genai.Config(str(onnx_folder(hub_name, weights, folder)))
    options = {"session_options": {"intra_op_num_threads": threads, "inter_op_num_threads": 1}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = genai.Model(config)
    settings = genai.GeneratorParams(model)
    settings.set_search_options(max_length=2048)

    def rates(prompt, tokens):
        generator, times = genai.Generator(model, settings), [time.perf_counter()]
        for count in (prompt, *[1] * tokens):
            generator.append_tokens(np.full(count, 100, np.int32))
            times.append(time.perf_counter())
        return prompt / (times[1] - times[0]), tokens / (times[-1] - times[1])

    return [np.max([rates(*each) for _ in range(runs)], 0).tolist() for each in shapes]


def gguf_file(hub_name, weights, folder):
    if not (wide := folder / "float32.gguf").exists():
        _write_gguf(hub_name, wide)
    if not (path := folder / f"{weights}.gguf").exists():
        command = ["llama-quantize", wide, path, GGUF_TYPES[weights]]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return path


def _write_gguf(hub_name, path):
    """Good for timing alone: it has no vocabulary, and the heads keep transformers' order."""
    import gguf
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(hub_name)
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        writer.add_tensor(names.get_name(name, [".weight"]), weight.detach().float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_rates(hub_name, weights, folder, threads, shapes, runs):
    def rate(*words):
        words += ("-m", gguf_file(hub_name, weights, folder), "-t", threads, "-r", runs)
        command = ["llama-bench", "-o", "json", "--no-warmup", *map(str, words)]
        printed = subprocess.run(command, check=True, capture_output=True).stdout
        return max(json.loads(printed)[0]["samples_ts"])

    return [
        (None, rate("-p", 0, "-d", prompt, "-n", tokens))
        if tokens > 1
        else (rate("-p", prompt, "-n", 0), None)
        for prompt, tokens in shapes
    ]
