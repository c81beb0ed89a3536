# `python -m docs.site` writes the pages, and adds the folders and the navigation to these settings.
site_name: gbt
site_description: Gradient-boosted trees that you can see inside
use_directory_urls: false # The pages lie as their sources do, so the same relative links work.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The theme's fonts would come from another host.
  palette:
    primary: blue grey
  icon:
    logo: material/file-tree
  features:
    - content.code.copy
    - navigation.footer
    - navigation.prune
    - navigation.tabs
    - navigation.tabs.sticky
extra:
  generator: false
extra_css:
  - assets/site.css
extra_javascript:
  - path: assets/mathematics.js
    type: module

plugins:
  - search:
      separator: '[\s\-.,()]+'

markdown_extensions:
  - md_in_html
  - tables
  - pymdownx.arithmatex:
      generic: true
      smart_dollar: false # As in Jupyter, a formula may end with a space.
      tex_inline_wrap: ["", ""]
      tex_block_wrap: ["", ""]
      inline_syntax: [dollar]
      block_syntax: [dollar]
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as on GitHub
