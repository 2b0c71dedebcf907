version: "2"

run:
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/usher/usher]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        core:
          files:
            - "**/internal/admission/{core/cluster,core/place,core/policy,core/engine,core/queue,learn/rates}/*.go"
            - "**/internal/seating/{loadindex,balance}/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: the core touches no file or process}
            - {pkg: io/ioutil, desc: the core touches no file}
            - {pkg: path/filepath, desc: the core touches no file}
            - {pkg: syscall, desc: the core touches no file or process}
            - {pkg: golang.org/x/sys, desc: the core touches no file or process}
            - {pkg: log, desc: the core returns its reasons and prints nothing}
            - {pkg: net, desc: the core touches no network}
            - {pkg: k8s.io, desc: Kubernetes belongs in its adapter}
            - {pkg: time, desc: time is an input to the core}
            - {pkg: crypto/rand, desc: randomness is an input to the core}
            - {pkg: math/rand$, desc: randomness is an input to the core}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^rand\.(N|Int.*|Uint.*|Float.*|NormFloat64|ExpFloat64|Perm|Shuffle)$
          pkg: ^math/rand(/v2)?$
          msg: draw from a numeric.Seed, so that a run can be repeated
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: write to the command's own output
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # indexes are narrowed on purpose, within the limits that the readers enforce
        - G304 # opening the files that the user names is the job
        - G404 # simulations need seeded, not secret, randomness
        - G602 # flags indexes that the loop bounds
        - G703 # as G304
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        source: ^\s*defer .*\.Close\(\)$
      - path: _test\.go$
        linters: [gosec] # tests run programs and write files of their own
      - path: example_test\.go$
        linters: [forbidigo]
        text: fmt\.Print

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
