"""`naim export`: a model as one ONNX file."""

from argparse import Namespace
from importlib.util import find_spec

from pipeline.commands.champion import model_folder
from pipeline.disk import atomic
from pipeline.errors import InputError
from pipeline.model.storage import load_model


def run(arguments: Namespace) -> None:
    output, folder = arguments.output, model_folder(arguments.model)
    if output.suffix.lower() != ".onnx":
        raise InputError(f"The output's name must end in .onnx, unlike {output}.")
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError(
            "Exporting needs the extra `onnx`. Add it with: pip install onnx onnxscript"
        )
    from pipeline.export.file import to_onnx

    exported = to_onnx(load_model(folder))
    with atomic(output) as partial:
        partial.write_bytes(exported.SerializeToString())
    outputs = " and ".join(each.name for each in exported.graph.output)
    print(f"Wrote {folder} to {output}: {len(exported.graph.input)} input(s), giving {outputs}.")
