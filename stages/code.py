"""In a project outside the checkout: hash each stage's installed code, so an upgrade reruns it."""

from pipeline import paths
from pipeline.disk import write_text
from pipeline.errors import plain_errors
from pipeline.provenance import STAGES, code_hash

if __name__ == "__main__":
    with plain_errors():
        for stage in STAGES:
            write_text(paths.CODE_HASHES / stage, code_hash(f"stages.{stage}"))
