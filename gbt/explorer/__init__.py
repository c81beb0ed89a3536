"""One self-contained page on which to play with a model. Its script and styles are in web/."""
