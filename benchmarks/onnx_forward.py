#!/usr/bin/env python3
"""Times ONNX Runtime's forward pass on one thread, in f32 and int8.

FOLDER holds the folded network and the standardized rows that src/forward.rs wrote. The network is saved there as
f32.onnx. Inputs and outputs are bound beforehand, so a call copies nothing. Prints one JSON object.
"""

from __future__ import annotations

import argparse
import json
import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

Floats = NDArray[np.float32]
SECONDS = 0.4  # for each figure, as in src/forward.rs


def save(path: Path, nodes: list[onnx.NodeProto], constants: list[TensorProto], inputs: int, outputs: int) -> Path:
    first = helper.make_tensor_value_info("features", TensorProto.FLOAT, ["rows", inputs])
    last = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, ["rows", outputs])
    graph = helper.make_graph(nodes, path.stem, [first], [last], constants)
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)]), path)
    return path


def save_network(folder: Path) -> Path:
    layers = [node["operator"]["Dense"] for node in json.loads((folder / "network.json").read_text())["nodes"]]
    nodes, constants, value = [], [], "features"
    for index, layer in enumerate(layers):
        if index > 0:
            nodes.append(helper.make_node("Relu", [value], [value := f"active{index}"]))
        weights = np.array(layer["weights"], np.float32).reshape(-1, layer["inputs"])
        constants.append(numpy_helper.from_array(np.ascontiguousarray(weights.T), f"weights{index}"))
        constants.append(numpy_helper.from_array(np.array(layer["biases"], np.float32), f"biases{index}"))
        nodes.append(helper.make_node("Gemm", [value, f"weights{index}", f"biases{index}"], [value := f"sums{index}"]))
    return save(folder / "f32.onnx", nodes, constants, layers[0]["inputs"], len(layers[-1]["biases"]))


class Calibration:
    """Hands the quantizer all rows as one batch."""

    def __init__(self, rows: Floats) -> None:
        self.batches: Iterator[dict[str, Floats]] = iter([{"features": rows}])

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.batches, None)


def quantized(exact: Path, rows: Floats) -> list[Path]:
    """Both of ONNX Runtime's kinds of int8. The faster one counts."""
    static, dynamic = exact.with_name("static.onnx"), exact.with_name("dynamic.onnx")
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(exact, static, Calibration(rows), per_channel=True, activation_type=unsigned)
    quantization.quantize_dynamic(exact, dynamic, per_channel=True)
    return [static, dynamic]


def microseconds_per_row(model: Path, rows: Floats, batch: int) -> tuple[float, Floats]:
    """The fastest pass over `rows`, and its outputs."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    [output] = session.get_outputs()
    outputs = np.zeros((len(rows), output.shape[1]), np.float32)
    bindings = []
    for first in range(0, len(rows), batch):
        binding = session.io_binding()
        binding.bind_cpu_input("features", rows[first : first + batch])
        part = outputs[first : first + batch]
        binding.bind_output(output.name, "cpu", 0, np.float32, part.shape, part.ctypes.data)
        bindings.append(binding)

    fastest, deadline = float("inf"), time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < deadline:
        for binding in bindings:
            session.run_with_iobinding(binding)
        fastest = min(fastest, time.perf_counter() - start)
    return fastest * 1e6 / len(rows), outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    logging.disable(logging.WARNING)  # the quantizer's advice to preprocess, which changes nothing in these graphs

    exact = save_network(folder)
    rows = np.array(json.loads((folder / "features.json").read_text()), np.float32)
    ours = np.array(json.loads((folder / "outputs.json").read_text()), np.float32)
    integer = quantized(exact, rows)
    idle = save(folder / "idle.onnx", [helper.make_node("Identity", ["features"], ["same"])], [], 1, 1)

    report: dict[str, object] = {
        "version": ort.__version__,
        "empty_call": microseconds_per_row(idle, np.ascontiguousarray(rows[:, :1]), 1)[0],
    }
    for batch in (1, len(rows)):
        exact_time, outputs = microseconds_per_row(exact, rows, batch)
        np.testing.assert_allclose(outputs, ours, rtol=1e-3, atol=1e-3, err_msg="the two sides run different networks")
        integer_time = min(microseconds_per_row(model, rows, batch)[0] for model in integer)
        report[f"batch_{batch}"] = {"f32": exact_time, "int8": integer_time}
    print(json.dumps(report))


if __name__ == "__main__":
    main()
