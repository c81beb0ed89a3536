"""The explorer as a widget. A notebook gets two outputs from it, and shows one at a time.

    output      the file holds          it is shown
    the widget  only the widget's id    once the kernel has answered it
    HTML        the saved page          otherwise

One output of both forms would not do: a reopened notebook prefers the widget, and shows an error.
The widget has no trait but its script, since a notebook may store those. All else is a message.
"""

import html
import json
import threading
import uuid
from contextlib import suppress
from functools import cache

from anywidget import AnyWidget
from IPython.display import DisplayHandle, display

from gbt.core.notices import forwarded
from gbt.data.dataset import Given
from gbt.estimators.fitted import FittedModel
from gbt.explorer.content import summary
from gbt.explorer.encoding import Document
from gbt.explorer.live.session import Session
from gbt.explorer.page import MODULES, Explorer, joined, web_file
from gbt.explorer.selection import Options, Request, read_rounds
from gbt.explorer.shown import shown_of

LIVE_MODULES = ["kernel", "status", "bench", "overrule", "live"]
HEAD_START = 2.0  # The live page has at most so many seconds before the saved one is begun.
NOT_YET = "The saved page is being made. If this stays, run the cell again."
NOT_LIVE = "This is the saved page. Run the cell to explore the model live."

# Where the widget has no live page to show, JupyterLab would say "model not found".
SAVED_OUTPUT = """<style>
.jp-OutputArea-child:has(+ .jp-OutputArea-child [data-gbt-saved]):not(:has([data-gbt-live])) {{
  display: none !important;
}}
</style>
<div data-gbt-saved="{token}"><p><small>{words}</small></p>{page}</div>"""


@cache
def _module() -> str:
    """The saved page's script, with the modules that ask the kernel."""
    style = json.dumps(web_file("style.css") + web_file("live.css"))
    code = joined(MODULES + LIVE_MODULES)
    return f"{code}\nexport default {{ render: (view) => renderLive(view, {style}) }};"


def _in_words(error: BaseException) -> str:
    """gbt's own refusals are whole sentences. Any other error needs its type to be understood."""
    return str(error) if type(error) is ValueError else repr(error)


class LiveExplorer(Explorer, AnyWidget):
    """What `gbt.explore` gives in a notebook."""

    _esm = _module()

    def __init__(
        self, model: FittedModel, given: Given, validation: Given | None, options: Options
    ) -> None:
        # A private page draws no dots, so they are for the live one alone.
        self._options = options | {"dots": None} if options["private"] else options
        request = Request(**options | {"private": False})
        Request(**self._options)
        self._session = Session(model, given, validation, request)
        fit = self._session.answers[0].fit
        if request.rounds is not None:  # The saved page is made later, but is refused now.
            self._options["rounds"] = read_rounds(request.rounds, len(fit.rounds))
        self._summary = summary(fit, len(fit.rounds))
        self._token = uuid.uuid4().hex
        self._saved: Explorer | None = None
        self._saving = threading.Lock()
        self._answering = threading.RLock()
        self._has_searched = threading.Event()
        AnyWidget.__init__(self)
        self.on_msg(self._on_question)

    @property
    def model(self) -> FittedModel:
        """The model as it now stands, with the changes that were made on the page."""
        return self._session.model

    # The live page.

    def _on_question(self, _: object, message: Document, buffers: object) -> None:
        """Say first that it was heard, so that the page can tell slow work from a busy kernel."""
        question = dict(message)
        number = question.pop("id")
        self.send({"id": number})
        with self._answering:
            try:
                # The user saw the warnings about these rows when the model was fitted.
                with forwarded(lambda warning: None):
                    answer = self._session.answer(**question)  # type: ignore[arg-type]
                text = json.dumps(answer | {"token": self._token}, allow_nan=False)
            except (Exception, KeyboardInterrupt) as error:
                text = json.dumps({"error": _in_words(error)})
            # As bytes, it passes through Jupyter without being parsed on the way.
            self.send({"id": number}, [text.encode()])
        if question["ask"] == "search":
            self._has_searched.set()

    def close(self) -> None:
        with suppress(AttributeError):  # It is also called when `__init__` has failed.
            self._session.stop()
        super().close()

    # The saved page.

    def _give_way(self) -> None:
        with self._answering:
            pass

    def _repr_html_(self) -> str:
        session = self._session
        with self._saving:
            if self._saved is None:
                original = session.versions[0].model
                shown, metric = shown_of(original, session.given, session.validation)
                shown = shown._replace(give_way=self._give_way)
                self._saved = Explorer([shown], metric, **self._options)
        return self._saved._repr_html_()

    def _saved_output(self, words: str, page: str = "") -> dict[str, str]:
        text = SAVED_OUTPUT.format(token=self._token, words=html.escape(words), page=page)
        return {"text/html": text, "text/plain": repr(self)}

    def _fill(self, output: DisplayHandle) -> None:
        """Put the saved page into its output. It takes seconds, so the live one goes first."""
        self._has_searched.wait(HEAD_START)
        try:
            with forwarded(lambda warning: None):
                forms = self._saved_output(NOT_LIVE, self._repr_html_())
        except Exception as error:
            forms = self._saved_output(f"There is no saved page: {_in_words(error)}.")
        output.update(forms, raw=True)

    def _ipython_display_(self) -> None:
        forms, metadata = self._repr_mimebundle_()  # type: ignore[misc]
        display(forms | {"text/plain": ""}, metadata=metadata, raw=True)
        output = display(self._saved_output(NOT_YET), raw=True, display_id=True)
        threading.Thread(target=self._fill, args=[output], name="saved page", daemon=True).start()
