"""The embedded voice's models, run plainly on onnxruntime, one after another.

Reads one JSON request a line, and answers each with the milliseconds that it took.
Needs: pip install onnxruntime onnx numpy 'tokenizers<1'
"""

import json
import struct
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

# SmolLM2-360M.
LAYERS, HEADS, KEY_HEADS, HEAD, THETA, END = 32, 15, 5, 64, 100_000, 2
BLOCK = 32


def write_chat_graph(safetensors, path):
    """The model at 4 bits, in the fused operators and the int8 arithmetic that onnxruntime runs fastest."""
    raw = np.memmap(safetensors, np.uint8, "r")
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    header = json.loads(bytes(raw[8:start]))
    nodes, constants = [], []

    def weight(name):
        entry = header[f"model.{name}.weight"]
        low, high = entry["data_offsets"]
        bits = raw[start + low : start + high].view(np.uint16).astype(np.uint32) << 16
        return bits.view(np.float32).reshape(entry["shape"])

    def constant(array):
        constants.append(numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    def node(kind, inputs, extra_outputs=(), output=None, **attributes):
        output = output or f"n{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [output, *extra_outputs], **attributes))
        return output

    def multiply(x, name, output=None):
        rows, columns = (matrix := weight(name)).shape
        blocks = matrix.reshape(rows, -1, BLOCK)
        scales = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1) / -8
        levels = np.clip(np.rint(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
        inputs = [x, constant(levels[..., ::2] | levels[..., 1::2] << 4), constant(scales[..., 0])]
        shape = dict(K=columns, N=rows, bits=4, block_size=BLOCK, accuracy_level=4)
        return node("MatMulNBits", inputs, output=output, domain="com.microsoft", **shape)

    def normalise(x, name):
        return node("SimplifiedLayerNormalization", [x, constant(weight(name))], epsilon=1e-5)

    angles = np.outer(np.arange(1024), THETA ** (-np.arange(0, HEAD, 2) / HEAD)).astype(np.float32)
    turns = [constant(np.cos(angles)), constant(np.sin(angles))]
    x = node("Gather", [constant(weight("embed_tokens")), "tokens"])
    for layer in range(LAYERS):
        at = f"layers.{layer}."
        normal = normalise(x, at + "input_layernorm")
        inputs = [multiply(normal, f"{at}self_attn.{part}_proj") for part in "qkv"]
        inputs += [f"past{2 * layer}", f"past{2 * layer + 1}", "last", "length", *turns]
        presents = [f"present{2 * layer}", f"present{2 * layer + 1}"]
        heads = dict(num_heads=HEADS, kv_num_heads=KEY_HEADS, do_rotary=1)
        attended = node("GroupQueryAttention", inputs, presents, domain="com.microsoft", **heads)
        x = node("Add", [x, multiply(attended, at + "self_attn.o_proj")])
        normal = normalise(x, at + "post_attention_layernorm")
        gate = multiply(normal, at + "mlp.gate_proj")
        gated = node("Mul", [node("Mul", [gate, node("Sigmoid", [gate])]), multiply(normal, at + "mlp.up_proj")])
        x = node("Add", [x, multiply(gated, at + "mlp.down_proj")])
    last = node("Gather", [x, constant(np.array([-1]))], axis=1)
    multiply(normalise(last, "norm"), "embed_tokens", "scores")

    value = helper.make_tensor_value_info
    inputs = [value("tokens", TensorProto.INT64, [1, "new"])]
    inputs += [value("last", TensorProto.INT32, [1]), value("length", TensorProto.INT32, [])]
    inputs += [value(f"past{n}", TensorProto.FLOAT, [1, KEY_HEADS, "old", HEAD]) for n in range(2 * LAYERS)]
    outputs = [value(name, TensorProto.FLOAT, None) for name in ["scores", *(f"present{n}" for n in range(2 * LAYERS))]]
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "chat", inputs, outputs, constants)
    onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=9), path)


class Baseline:
    def __init__(self, encoder, decoder, voice, weights, vocabulary, chat_graph):
        if not Path(chat_graph).exists():
            write_chat_graph(weights, chat_graph + ".part")
            Path(chat_graph + ".part").rename(chat_graph)
        options = onnxruntime.SessionOptions()
        # Otherwise one model's idle threads take the processor from the next.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 3
        self.encoder, self.decoder, self.voice, self.model = (
            onnxruntime.InferenceSession(path, options) for path in (encoder, decoder, voice, chat_graph)
        )
        self.tokenizer = Tokenizer.from_file(vocabulary)

    def recognise(self, samples):
        (encoded,) = self.encoder.run(None, {"input_values": np.float32([samples]) / 32768})
        names = [output.name.replace("present", "past_key_values") for output in self.decoder.get_outputs()[1:]]
        memory = {name: np.zeros((1, 8, 0, 52), np.float32) for name in names}
        tokens = [1]
        while tokens[-1] != END and len(tokens) < 100:
            is_later = len(tokens) > 1
            step = {"input_ids": [tokens[-1:]], "encoder_hidden_states": encoded, "use_cache_branch": [is_later]}
            scores, *presents = self.decoder.run(None, step | memory)
            memory |= {name: value for name, value in zip(names, presents) if "decoder" in name or not is_later}
            tokens.append(int(scores[0, -1].argmax()))

    def chat(self, messages):
        """Only the answer's first sentence, which is all that the first sound needs."""
        prompt = "".join(f"<|im_start|>{role}\n{words}<|im_end|>\n" for role, words in messages)
        fresh = self.tokenizer.encode(prompt + "<|im_start|>assistant\n").ids
        memory, answer = [np.zeros((1, KEY_HEADS, 0, HEAD), np.float32)] * (2 * LAYERS), []
        while fresh != [END] and len(answer) < 80 and not self.tokenizer.decode(answer).endswith((".", "?", "!")):
            length = memory[0].shape[2] + len(fresh)
            step = {"tokens": [fresh], "last": np.int32([length - 1]), "length": np.array(length, np.int32)}
            scores, *memory = self.model.run(None, step | {f"past{n}": past for n, past in enumerate(memory)})
            fresh = [int(scores.argmax())]
            answer += fresh
        return self.tokenizer.decode(answer)

    def speak(self, symbols):
        self.voice.run(None, {"input": [symbols], "input_lengths": [len(symbols)], "scales": np.float32([0, 1, 0])})


if __name__ == "__main__":
    baseline = Baseline(*sys.argv[1:])
    for line in sys.stdin:
        step, argument = json.loads(line)
        started = time.perf_counter()
        text = getattr(baseline, step)(argument)
        print(json.dumps({"ms": (time.perf_counter() - started) * 1000, "text": text}), flush=True)
