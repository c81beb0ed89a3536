"""One self-contained page on which to play with a model. Its script and styles are in web/.

Read `exploring` and `page` first, and then `content`, which gathers what the other modules write.
In a notebook, `live` asks the same modules for one round or one node at a time.
"""
