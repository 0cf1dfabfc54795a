site_name: regscale
site_dir: build/site
strict: true
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Tutorial: index.md
  - Jobs: [report.md, fit.md, plan.md, any-model.md, survival.md, insurance.md, streaming.md]
  - How it works: [tables.md, terms.md, forecast.md, theory.md, methods.md]
  - Arrays: [paths.md, selection.md, subset.md, estimators.md, search.md]
  - Reference: [cli.md, reference.md, formats.md, performance.md, development.md]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            # A parameter that another function describes is only named here.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
