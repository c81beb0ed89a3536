"""Start a real JupyterLab on loopback, and drive its notebooks in Chromium."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

from tests.pages import CHROMIUM_FLAGS, find_program

PATIENCE = 240_000  # milliseconds. A first fit may have to compile its kernels.
SETTINGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--ServerApp.port_retries=0",
    "--LabApp.expose_app_in_browser=True",
    # It must not reach the network by itself.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


class Lab:
    """One browser tab. `faults` collects its errors, and its requests to any other place."""

    def __init__(self, folder, address, token, page):
        self.folder = folder
        self.address = address
        self.token = token
        self.page = page
        self.faults = []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.route(lambda url: not url.startswith(address), self._refuse)

    def _refuse(self, route):
        self.faults.append(route.request.url)
        route.abort()

    def open(self, name, *sources):
        """Open a notebook. With sources, it is written first."""
        if sources:
            kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
            cells = [nbformat.v4.new_code_cell(source) for source in sources]
            notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
            nbformat.write(notebook, self.folder / name)
        self.page.goto(f"{self.address}/doc/tree/{name}?token={self.token}")
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'"
        )

    def command(self, name, **arguments):
        self.page.evaluate(f"void jupyterapp.commands.execute({name!r}, {json.dumps(arguments)})")

    def run_cell(self, index):
        """Run a cell, and wait until the kernel is done with it."""
        self.page.evaluate(
            f"""async () => {{
              jupyterapp.shell.currentWidget.content.activeCellIndex = {index};
              await jupyterapp.commands.execute("notebook:run-cell");
            }}"""
        )

    def ask(self, expression):
        """The value of a Python expression in the notebook's kernel, by way of JSON."""
        wanted = {"value": f"__import__('json').dumps({expression}).encode().hex()"}
        reply = self.page.evaluate(
            """async (user_expressions) => {
              const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
              const reply = await kernel.requestExecute({ code: "", user_expressions }).done;
              return reply.content.user_expressions.value;
            }""",
            wanted,
        )
        assert reply["status"] == "ok", reply
        return json.loads(bytes.fromhex(reply["data"]["text/plain"].strip("'")))

    def live(self, index=0):
        """The live page under a cell."""
        return self.page.locator(".jp-Cell").nth(index).locator("[data-gbt-live]")


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def jupyter_lab(folder, width=1400, height=1000):
    """Its settings, its runtime files and its notebooks all stay in the folder."""
    path = find_program("GBT_BROWSER", "chromium")
    expect.set_options(timeout=PATIENCE)
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    token = secrets.token_hex()
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(folder / f".{name}") for name in homes}
    settings = folder / ".JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [sys.executable, "-m", "jupyterlab", f"--port={port}", *SETTINGS]
    with (
        open(folder / "lab.log", "w") as log,
        subprocess.Popen(
            command, cwd=folder, env=environment | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log
        ) as server,
    ):
        try:
            with sync_playwright() as driver:
                browser = driver.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
                page = browser.new_page(viewport={"width": width, "height": height})
                while not _is_listening(port):
                    assert server.poll() is None, (folder / "lab.log").read_text()
                    time.sleep(0.1)
                yield Lab(folder, f"http://127.0.0.1:{port}", token, page)
        finally:
            server.terminate()
