"""The web application. It answers only its own page, and keeps nothing."""

import threading
from typing import NamedTuple

from flask import Flask, Response, abort, render_template, request

from pipeline.app import wording
from pipeline.app.case import Consultant

HOST = "127.0.0.1"
_LARGEST_REQUEST = 1_000_000  # bytes
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Credentials(NamedTuple):
    """What the page says about its model."""

    name: str
    version: str
    testing: str
    warnings: list[str]


def make_app(consultant: Consultant, credentials: Credentials, port: int) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals["say"] = wording.for_outcomes(consultant.model.task.outcomes())
    app.jinja_env.globals["target"] = consultant.target
    own_hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
    one_at_a_time = threading.Lock()  # the model already uses every core

    @app.before_request
    def refuse_other_sites() -> None:
        """Another site could point its own name at this machine, or post to it."""
        own_origin = f"http://{request.host}"
        if request.host not in own_hosts or request.origin not in (None, own_origin):
            abort(403)

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        with one_at_a_time:
            case = consultant.consider({})
        return render_template("page.html", fields=consultant.fields, about=credentials, case=case)

    @app.post("/answer")
    def answer() -> dict[str, object]:
        with one_at_a_time:
            case = consultant.consider(request.form)
        return {
            "headline": render_template("headline.html", case=case),
            "details": render_template("details.html", case=case),
            "doubts": {doubt.field.key: doubt.text for doubt in case.doubts},
        }

    return app
