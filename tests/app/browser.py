"""Chromium, driven through its DevTools protocol on a pair of pipes."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager

from tests.project.driver import kill, wait_until


class Browser:
    def __init__(self, commands, replies):
        self.commands, self.replies = commands, replies
        self.events, self.unread, self.sent, self.session = [], b"", 0, {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in "Network", "Log", "Runtime":
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.sent:
            self.events.append(reply)
        return reply["result"]

    def _receive(self):
        while b"\0" not in self.unread:
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def open(self, url, width=1280, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Page.navigate", url=url)
        wait_until(lambda: self.ask("location.port && document.readyState == 'complete'"), 60)

    def ask(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return reply["result"].get("value")

    def text(self, selector):
        wait_until(lambda: not self.ask("document.body.classList.contains('waiting')"), 60)
        return self.ask(f"document.querySelector({selector!r}).innerText")

    def type(self, keys):
        """A tab and a newline stand for the keys Tab and Enter."""
        for key in keys:
            named = {"\t": ("Tab", 9, ""), "\n": ("Enter", 13, "\r")}
            name, code, text = named.get(key, (key, 0, key))
            for kind in "keyDown", "keyUp":
                press = {"key": name, "windowsVirtualKeyCode": code, "text": text}
                self.call("Input.dispatchKeyEvent", type=kind, **press)

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def chromium(profile):
    (their_input, commands), (replies, their_output) = os.pipe(), os.pipe()
    command = (
        "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
        f'--remote-debugging-pipe --user-data-dir="$0" 3<&{their_input} 4>&{their_output}'
    )
    process = subprocess.Popen(
        ["bash", "-c", command, profile], pass_fds=(their_input, their_output),
        stderr=subprocess.DEVNULL, start_new_session=True,
    )  # fmt: skip
    os.close(their_input)
    os.close(their_output)
    try:
        yield Browser(commands, replies)
    finally:
        kill(process)
        os.close(commands)
        os.close(replies)
