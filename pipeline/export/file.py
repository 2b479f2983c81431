"""The whole ONNX model: the inputs, the network, and what a program needs to know about both."""

import json
from typing import Any

import onnx
from onnx import compose, helper

import pipeline
from pipeline.export.inputs import OWN, Inputs
from pipeline.export.network import trace_network
from pipeline.model.predictor import NAIMPredictor
from pipeline.predictor.encoding import Scale

_IR_VERSION = 9  # the oldest for its operators, so that ONNX Runtime 1.17 opens it


def to_onnx(model: NAIMPredictor) -> onnx.ModelProto:
    whole = compose.add_prefix(trace_network(model), OWN)
    graph = whole.graph
    inputs = Inputs(model, matrix=graph.input[0].name)
    nodes = [*inputs.nodes, *graph.node]
    for output in graph.output:
        name = output.name.removeprefix(OWN)
        while name in model.schema.features:  # inputs and outputs share one set of names
            name += "_"
        nodes.append(helper.make_node("Identity", [output.name], [name]))
        output.name = name
    for part in *nodes, *graph.initializer, *graph.output:
        part.ClearField("metadata_props")  # the tracer's notes hold this machine's paths
    exported = helper.make_model(
        helper.make_graph(nodes, "naim", inputs.declared, graph.output, graph.initializer),
        opset_imports=whole.opset_import,
        ir_version=_IR_VERSION,
        producer_name="naim-pipeline",
        producer_version=pipeline.__version__,
    )
    facts = {key: json.dumps(fact, ensure_ascii=False) for key, fact in _facts(model).items()}
    helper.set_model_props(exported, facts)
    onnx.checker.check_model(exported)
    return exported


def _facts(model: NAIMPredictor) -> dict[str, Any]:
    task = model.task.to_json()
    features = zip(model.schema.features, model.encoding.features, strict=True)
    return {
        "task": task.pop("name"),
        **task,
        "threshold": model.choices.threshold,
        "schema": model.schema.model_dump(exclude_defaults=True),
        "categories": {name: known for name, known in features if not isinstance(known, Scale)},
    }
