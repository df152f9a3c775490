version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Tests name their programs' parts freely.
      - path: _test\.go|testdata/
        linters: [revive]
        text: exported
