"""One self-contained page on which to play with a model. Its script and styles are in web/.

Read `page` first, and then `content`, which gathers what the other modules write.
"""
