"""Writes the int8 copy of a BERT or XLM-R encoder: its layers as ONNX Runtime's fused operators, its words apart."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

from r4_common.vectors import Floats
from r4_embedding.encoder_int8 import CONVENTIONS, GRAPH, PROBES, TOKENIZER, WORDS
from r4_embedding.encoder_plain import PlainRuntime
from r4_embedding.reference_texts import REFERENCE_TEXTS

_FUSED = "com.microsoft"
# Seven bits: with eight, the products overflow on x86 processors that lack VNNI.
_LARGEST_WEIGHT = 63
_LEAST_PEAK = 0.1
_PROBE_TEXTS = (
    "Council votes to close the old bridge. Repairs would cost more than a new crossing, engineers said on Monday.",
    "Late goal sends United into the cup final",
    "How we cut our PostgreSQL bill by 40% with partial indexes",
    "Die Zentralbank senkt überraschend den Leitzins, und die Börsen reagieren mit Gewinnen.",
    "Una receta sencilla de pan casero, sin amasar",
    "研究人员在深海发现了一种新的鱼类。",
)


def can_export(model: SentenceTransformer) -> bool:
    kinds = [type(module).__name__ for module in model]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return False
    transformer, pooling = _modules(model)
    config = transformer.auto_model.config
    return (
        config.model_type in ("bert", "xlm-roberta")
        and config.hidden_act == "gelu"
        and not config.is_decoder
        and pooling.pooling_mode in ("mean", "cls")
        and hasattr(model.tokenizer, "backend_tokenizer")
        and pooling.include_prompt
        and not model.truncate_dim
    )


def export(plain: PlainRuntime, folder: Path) -> None:
    folder.mkdir()
    model = plain.model
    transformer, pooling = _modules(model)
    bert = transformer.auto_model
    np.save(folder / WORDS, bert.embeddings.word_embeddings.weight.detach().half().numpy())
    # Centring magnifies rounding errors. Other copies go on giving the very vectors that are stored.
    peaks = _input_peaks(plain, bert) if plain.conventions.common else {}
    onnx.save(_layers(bert, pooling.pooling_mode, peaks), folder / GRAPH)

    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(transformer.max_seq_length)
    # Its own `save` reports a full disk as a bare Exception.
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")

    originals = plain.embed(list(_PROBE_TEXTS)).tolist()
    (folder / PROBES).write_text(json.dumps(dict(zip(_PROBE_TEXTS, originals, strict=True))))
    (folder / CONVENTIONS).write_text(json.dumps(asdict(plain.conventions)))


def _input_peaks(plain: PlainRuntime, bert: Any) -> dict[Any, Floats]:
    """The largest value that each input of each linear layer takes on the reference texts."""
    peaks: dict[Any, Floats] = {}

    def note(layer: Any, inputs: Any) -> None:
        peaks[layer] = np.maximum(peaks.get(layer, _LEAST_PEAK), _values(inputs[0].abs().amax(dim=(0, 1))))

    layers = (module for module in bert.encoder.modules() if isinstance(module, torch.nn.Linear))
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    plain.embed(list(REFERENCE_TEXTS), plain.conventions.document_prefix)
    for hook in hooks:
        hook.remove()
    return peaks


def _modules(model: SentenceTransformer) -> tuple[Any, Any]:
    return model[0], model[1]


def _values(parameter: Any) -> NDArray[np.float32]:
    return np.asarray(parameter.detach().float().numpy())


class _Graph:
    def __init__(self, peaks: dict[Any, Floats]) -> None:
        self._peaks = peaks
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Inputs are arrays, or the names that earlier calls returned."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, source: str, layer: Any) -> str:
        weights = _values(layer.weight).T
        if layer in self._peaks:
            # As in SmoothQuant: a few large inputs would take up the eight bits, so the weights bear part of them.
            shift = np.sqrt(self._peaks[layer])
            source, weights = self.add("Mul", source, 1 / shift), weights * shift[:, np.newaxis]
        scales = np.maximum(np.abs(weights).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.round(weights / scales).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", source, rounded, scales, "", _values(layer.bias), domain=_FUSED)

    def add_and_normalise(self, source: str, skipped: str, norm: Any) -> str:
        scale, shift = _values(norm.weight), _values(norm.bias)
        return self.add("LayerNormalization", self.add("Add", source, skipped), scale, shift, epsilon=norm.eps)

    def _constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _layers(bert: Any, pooling: str, peaks: dict[Any, Floats]) -> onnx.ModelProto:
    graph, start, width = _Graph(peaks), bert.embeddings, bert.config.hidden_size
    # RoBERTa numbers its places from just after the padding token's number.
    first_place = 0 if bert.config.model_type == "bert" else start.padding_idx + 1
    places = _values(start.position_embeddings.weight)[first_place:] + _values(start.token_type_embeddings.weight)[0]
    length = graph.add("Shape", "words", start=1, end=2)
    hidden = graph.add_and_normalise(
        graph.add("Cast", "words", to=TensorProto.FLOAT),
        graph.add("Slice", places[np.newaxis], np.array([0]), length, np.array([1])),
        start.LayerNorm,
    )
    for layer in bert.encoder.layer:
        attention, mixer = layer.attention.self, layer.attention.output
        projections = (graph.linear(hidden, part) for part in (attention.query, attention.key, attention.value))
        attended = graph.add("MultiHeadAttention", *projections, num_heads=attention.num_attention_heads, domain=_FUSED)
        hidden = graph.add_and_normalise(graph.linear(attended, mixer.dense), hidden, mixer.LayerNorm)
        widened = graph.add("Gelu", graph.linear(hidden, layer.intermediate.dense), domain=_FUSED)
        hidden = graph.add_and_normalise(graph.linear(widened, layer.output.dense), hidden, layer.output.LayerNorm)
    if pooling == "mean":
        vector = graph.add("ReduceMean", hidden, axes=[1], keepdims=0)
    else:
        vector = graph.add("Gather", hidden, np.array(0), axis=1)

    inputs = [helper.make_tensor_value_info("words", TensorProto.FLOAT16, [1, "tokens", width])]
    outputs = [helper.make_tensor_value_info(vector, TensorProto.FLOAT, [1, width])]
    return helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
