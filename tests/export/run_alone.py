"""Runs an ONNX file on JSON inputs as another program would: without torch or this package."""

import json
import sys


def main():
    sys.modules.update(dict.fromkeys(["torch", "numba", "pipeline", "pandas", "onnx"]))
    import numpy as np
    import onnxruntime

    session, cells = onnxruntime.InferenceSession(sys.argv[1]), json.load(sys.stdin)
    kinds = {"tensor(double)": float, "tensor(string)": object}
    inputs = {one.name: np.array(cells[one.name], kinds[one.type]) for one in session.get_inputs()}
    outputs = zip(session.get_outputs(), session.run(None, inputs), strict=True)
    metadata = session.get_modelmeta().custom_metadata_map
    facts = {key: json.loads(text) for key, text in metadata.items()}
    json.dump(facts | {one.name: numbers.tolist() for one, numbers in outputs}, sys.stdout)


if __name__ == "__main__":
    main()
