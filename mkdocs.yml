site_name: stopwise
site_description: Plan, monitor and audit studies that stop on a Bayes factor
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            members_order: source
nav:
  - Start:
      - index.md
      - recipes.md
      - choosing.md
      - coming-from.md
  - Jobs:
      - planning.md
      - monitoring.md
      - auditing.md
      - simulation.md
      - bandit.md
  - Tests:
      - tests.md
      - hypotheses.md
      - own-models.md
  - Interfaces:
      - command-line.md
      - page.md
      - r.md
      - design-file.md
      - data-files.md
      - api.md
  - Background:
      - methods.md
      - performance.md
      - architecture.md
