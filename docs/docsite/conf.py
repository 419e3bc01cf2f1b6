"""Sphinx's settings for the web site that `make docsite` builds."""

project = "kopsible.kops"
copyright = "The kopsible.kops contributors"

extensions = ["myst_parser", "sphinx_antsibull_ext"]
# The manual links to headings by the anchors that GitHub gives them.
myst_heading_anchors = 4

html_theme = "sphinx_ansible_theme"
html_copy_source = False
html_show_sphinx = False
pygments_style = "ansible"

# The site is built without the network, so references to Ansible's own manual stay plain text.
suppress_warnings = ["ref.ref"]
# The reference's own index links to its pages, so they need no place in the sidebar.
suppress_warnings += ["toc.not_included"]
exclude_patterns = ["docs/docsite"]
