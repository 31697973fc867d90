title: Has it learned the world?
author: the wmlib authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*"]

execute:
  execute_notebooks: "off"  # `wmlib book` runs them with papermill first

html:
  home_page_in_navbar: true

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon  # reads NumPy-style docstrings
    - wmbook.publish.definitions
    - wmbook.publish.launching
    - wmbook.publish.offline
  config:
    include_patterns: ["book/**"]
    html_math_renderer: mathml
    html_theme_options:
      navbar_persistent: []  # otherwise the phone menu does not open
    html_show_search_summary: false  # summaries are fetched, which file:// forbids
    html_context:
      default_mode: auto  # unset, it logs an error on every page
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    myst_heading_anchors: 3
    autodoc_typehints: none
    napoleon_use_ivar: true  # otherwise a result's attributes are listed twice
    napoleon_use_rtype: false
    nitpick_ignore_regex: [["py:class", ".*"]]  # other libraries' types, whose docs are online
    autodoc_member_order: bysource
    default_role: code
    add_module_names: false
