"""Headless Chromium, driven over its DevTools pipe, so that any Python can run these tests."""

import json
import os
import signal
import subprocess
from select import select

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36}
KEY_CODES |= {"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SWITCHES = (
    "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run"
    " --disable-background-networking --disable-component-update --remote-debugging-pipe"
)


class Chromium:
    def __init__(self, program, profile):
        # It takes commands on descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            [
                *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"),
                *(program, *SWITCHES.split(), f"--user-data-dir={profile}"),
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "about:blank",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.unread = b""
        self.sent = 0
        self.events = []
        self.address = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.address = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)

    def receive(self):
        while b"\0" not in self.unread:
            assert select([self.process.stdout], [], [], 120)[0], "Chromium does not answer"
            data = self.process.stdout.read(1 << 16)
            assert data, "Chromium has ended"
            self.unread += data
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.sent += 1
        command = {"id": self.sent, "method": method, "params": parameters, **self.address}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1280, scheme="light", scripts=True):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.url = path.as_uri()
        self.events.clear()
        self.call("Page.navigate", url=self.url)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        if scripts:  # charts are drawn in the frame after their width is known
            for _ in range(3):
                self.value("new Promise(requestAnimationFrame)")
        self.check()

    def check(self):
        """The page has logged nothing, and asked for nothing."""
        assert not self.seen(
            "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"
        )
        requests = [each["request"]["url"] for each in self.seen("Network.requestWillBeSent")]
        assert [url for url in requests if not url.startswith("data:")] == [self.url]

    def value(self, expression):
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e`."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.map(e => {expression})")

    def texts(self, selector):
        """With units spelled as in the text report."""
        texts = self.each(selector, "e.textContent")
        return [text.replace("\xa0", " ").replace("\xb5s", "us") for text in texts]

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def click(self, selector, text=""):
        """With the mouse, on the first such element that has the text."""
        x, y = self.value(f"""(() => {{
            const e = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.textContent.includes({json.dumps(text)}));
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()""")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            named = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            text = "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **named)
            self.call("Input.dispatchKeyEvent", type="keyUp", **named)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def tab_to(self, selector):
        for _ in range(100):
            self.press("Tab")
            if self.value(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        raise AssertionError(f"the Tab key never reaches {selector}")
