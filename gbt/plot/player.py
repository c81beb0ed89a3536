"""An animation that plays in a notebook, and writes a GIF with no other program installed."""

import base64
import tempfile
from pathlib import Path

from matplotlib.animation import FuncAnimation


class Player(FuncAnimation):
    """What `gbt.animate` returns."""

    def save(self, filename: str | Path, writer: object = None, **options: object) -> None:  # type: ignore[override]
        """Write a file, as matplotlib's `Animation.save` does. Pillow writes a GIF."""
        if writer is None and Path(filename).suffix.lower() == ".gif":
            writer = "pillow"
        super().save(filename, writer, **options)  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        # matplotlib's own player would fetch its buttons from another host.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rounds.gif")
            self.save(path, dpi=80)
            gif = base64.b64encode(path.read_bytes()).decode()
        return f'<img alt="The rounds of training, in turn" src="data:image/gif;base64,{gif}">'
