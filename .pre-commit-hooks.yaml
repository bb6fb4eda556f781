- id: poisonbound-rules-check
  name: poisonbound rules check
  description: Find Prometheus alerts that cannot fire or are easily blinded.
  entry: poisonbound rules check
  language: python
  # A YAML file with "rules" or "alerts" as a word of its path, or a .rules file. Other tools' hidden
  # folders, such as .github, are left out.
  files: '^(?!(.*/)?\.)((.*[/._-])?(rules|alerts)([/._-].*)?\.ya?ml|.*\.rules)$'
  # One process, so that a recording rule is read together with the alerts that use it.
  require_serial: true
