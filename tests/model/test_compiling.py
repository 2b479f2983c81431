"""When kernels are compiled, by which process, and what users see of it."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from pipeline import NAIMClassifier, progress
from tests.samples import features_and_labels

LOOK_UP = """
import os, sys, time
from pathlib import Path
import numpy as np
from pipeline.model.kernels import cache, lookup

def look_up(d):
    table = np.arange(3 * d, dtype="f").reshape(1, 3, d)
    tokens = lookup.forward(table, np.array([[2], [1]], "i"), np.ones((2, 1), "f"))
    assert (tokens == table[:, [2, 1]]).all()

def meet(folder):
    Path(folder, str(os.getpid())).touch()
    while len(os.listdir(folder)) < 2:
        time.sleep(0.001)

def meeting_before(method):
    original = getattr(cache.KernelCache, method)
    setattr(cache.KernelCache, method, lambda *given: (meet(sys.argv[1]), original(*given))[1])
"""


@pytest.fixture
def kernels(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(tmp_path, kernels):
    """Run scripts side by side on this test's cache. Gives which of them said that it compiles."""

    def run(*scripts):
        (meeting := tmp_path / "meeting").mkdir(exist_ok=True)
        commands = ([sys.executable, "-c", script, meeting] for script in scripts)
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(kernels)}, "text": True}
        children = [subprocess.Popen(c, stderr=subprocess.PIPE, **options) for c in commands]
        try:
            messages = [child.communicate(timeout=240)[1] for child in children]
        finally:
            for child in children:
                child.kill()
        assert not any(child.returncode for child in children), messages
        return [message.count("Compiling kernels") for message in messages]

    return run


def test_two_sizes_saved_at_the_same_moment_stay_apart(run):
    saving = LOOK_UP + "meeting_before('save_overload'); look_up({})"
    assert run(saving.format(6), saving.format(8)) == [1, 1]
    assert run(LOOK_UP + "look_up(6); look_up(8)") == [0]


def test_of_two_processes_that_find_nothing_one_compiles(run):
    script = LOOK_UP + "meeting_before('turn_to_compile'); look_up(6)\n"
    script += "if lookup._forward.compiled.stats.cache_misses: Path(sys.argv[1] + '.built').mkdir()"
    assert sorted(run(script, script)) == [0, 1]  # a second `mkdir` would have failed


def test_a_cut_off_file_is_replaced(run, kernels):
    run(LOOK_UP + "look_up(6)")
    (file,) = kernels.rglob("*.nbc")
    file.write_bytes(file.read_bytes()[:1000])
    run(LOOK_UP + "look_up(6)")
    assert file.stat().st_size > 1000


def test_kernels_run_where_no_cache_can_be_written(run, kernels):
    kernels.touch()
    assert run(LOOK_UP + "look_up(6); look_up(8)") == [1]


def test_a_few_rows_never_wait_and_a_server_gets_its_kernels(run, tmp_path):
    table, labels = features_and_labels()
    model = NAIMClassifier(max_epochs=3, random_state=0).fit(table, labels)
    model.save(tmp_path / "model")
    script = f"""
import sys, time
import numpy as np
from pipeline import NAIMClassifier
from tests.samples import features_and_labels

model, rows = NAIMClassifier.load({str(tmp_path / "model")!r}), features_and_labels()[0][:5]

def predict():
    expected = {model.predict_proba(table)[:5].tolist()}
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-6, rtol=0)

predict()
assert "numba" not in sys.modules and "llvmlite" not in sys.modules
from pipeline.model.kernels import packing
while not packing.pack.compiled.signatures:  # until another process has compiled it
    predict()
    time.sleep(0.02)
assert not packing.pack.compiled.stats.cache_misses
"""
    assert run(script) == [0]


def test_compiling_is_kept_out_of_the_time_left(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(progress, "_pauses", [])
    bar = progress.ProgressBar("training", 11, "epoch")
    with progress.paused():
        clock.now += 50
    clock.now += 2
    bar.advance()
    assert capsys.readouterr().err == "training: epoch 1/11, 00:20 left.\n"
