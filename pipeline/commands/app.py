"""`naim app`: a page on this machine for asking a model about one case."""

import contextlib
import socket
import webbrowser
from argparse import Namespace
from pathlib import Path

from werkzeug.serving import WSGIRequestHandler, make_server

from pipeline import paths
from pipeline.app.case import Consultant
from pipeline.app.server import HOST, Credentials, make_app
from pipeline.commands.champion import model_folder
from pipeline.disk import read_json
from pipeline.errors import InputError
from pipeline.model.predictor import NAIMPredictor
from pipeline.model.storage import load_model
from pipeline.predictor.suggestions import options_from_texts
from pipeline.report.wording import in_a_sentence, score_of


class _Unlogged(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: object) -> None:
        """Keep no trace of what was asked, or when."""


def run(arguments: Namespace) -> None:
    folder = model_folder(arguments.model)
    model = load_model(folder)
    options = options_from_texts(model.schema.features, arguments.cost, arguments.panel)
    consultant = Consultant(model, arguments.level, options)
    consultant.consider({})  # so that the first visitor does not wait for kernels
    try:
        listener = socket.create_server((HOST, arguments.port))
    except (OSError, OverflowError):
        raise InputError(f"Port {arguments.port} is not free. Name another with --port.") from None
    with listener:
        port = listener.getsockname()[1]
        app = make_app(consultant, _credentials(model, folder), port)
        server = make_server(
            HOST, port, app, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
        )
        url = f"http://{HOST}:{port}/"
        print(f"The app is at {url} until you press Ctrl-C.", flush=True)
        if arguments.browser:
            webbrowser.open(url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


def _credentials(model: NAIMPredictor, folder: Path) -> Credentials:
    """A project's champion is described as its report does, and another model by its own scores."""
    folder, testing, warnings = folder.resolve(), _own_score(model), []
    answer = folder.parent.parent / paths.ANSWER
    if answer.is_file() and (report := read_json(answer))["model"] == folder.name:
        testing, warnings = " ".join(report["summary"]), report["warnings"]
    version = read_json(folder / "model.json")["checksum"][:12]
    return Credentials(folder.name, version, testing, warnings)


def _own_score(model: NAIMPredictor) -> str:
    headline, scores = model.task.headline, model.reference and model.reference.scores
    if not scores or headline not in scores.values:
        return "No test results came with it, so this page cannot say how accurate it is."
    metric, score = model.task.metrics[headline], score_of(model.task, scores.values, headline)
    return (
        f"Its {metric.title} was {in_a_sentence(score)}. That is {metric.meaning}. "
        f"How it was tested: {scores.rows.removesuffix('.')}."
    )
