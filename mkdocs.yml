site_name: poisonbound
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
not_in_nav: proofs/*
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/runtime_options.py]
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
            heading_level: 3
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - Getting started:
      - prometheus.md
      - prometheus-tutorial.md
      - tutorial.md
      - your-pipeline.md
      - which-options.md
      - ci.md
      - threat-model.md
  - Alert rules:
      - rules.md
      - rule-checks.md
      - hardening-rules.md
      - server.md
      - pull-requests.md
      - translating-rules.md
  - Detectors:
      - audit.md
      - geometries.md
      - refitted.md
      - neighbours.md
      - mixed-traffic.md
      - fleets.md
      - probing.md
      - hardened-detector.md
      - metric-detector.md
      - watching.md
  - Injected records:
      - surveys.md
      - blind.md
  - Reference:
      - reading-data.md
      - time-series.md
      - python.md
      - glossary.md
  - Evidence:
      - proofs/index.md
      - tightness.md
      - sources.md
      - benchmarks.md
  - Contributing:
      - architecture.md
