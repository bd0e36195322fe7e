site_name: patternbook
site_description: LangGraph agent patterns that really run and always end well.
strict: true
# No repo_url: with one, the theme asks GitHub's API for stars on every page.

theme:
  name: material
  font: false # the default fonts come from a CDN
  logo: assets/logo.svg
  favicon: assets/logo.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

plugins:
  - search:
      # Words end at spaces, punctuation and hyphens, but --max-cost and graph.py stay whole.
      separator: '[\s,:;!?=/"`()\[\]{}]+|\.(?!py\b)|&[lg]t;|(?<!--[\w-]*)\b-\b'
  - offline
hooks: [docs/hooks.py]
watch: [patterns]
extra:
  polyfills: [assets/iframe-worker.js]
extra_css: [assets/site.css, assets/lab.css]
extra_javascript: [assets/lab.js, assets/search.js]

exclude_docs: |
  *.py
  *.pyc
  /lab/
not_in_nav: /source/

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - tables
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
      dedent_subsections: true
  - toc:
      permalink: true

# The hook adds "Patterns" after "Start", with a page for each folder of patterns/.
nav:
  - Start:
      - Home: index.md
      - choose.md
      - tutorial/index.md
      - tutorial/exercises.md
      - lab.md
      - mistakes.md
      - primer.md
      - glossary.md
  - Guides:
      - Run:
          - running.md
          - models.md
          - documents.md
          - threads.md
      - Build:
          - tools.md
          - designing-tools.md
          - mcp.md
          - prompts.md
          - steps.md
          - messages.md
          - streaming.md
          - limits.md
          - approval.md
          - trust.md
          - faults.md
      - Check:
          - diagnosing.md
          - tracing.md
          - comparing.md
          - cases.md
          - releasing.md
          - testing.md
      - Ship:
          - copying.md
          - deploying.md
          - service.md
  - Reference:
      - reference/cli.md
      - reference/options.md
      - reference/kit.md
      - reference/statuses.md
      - reference/formats.md
      - reference/input-limits.md
      - Figures:
          - evidence.md
          - measurements.md
      - Contributing:
          - adding.md
          - architecture.md
