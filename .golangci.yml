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
        # The layers of admission, from the bottom up. Each imports only those that it lists.
        core:
          list-mode: lax
          files: ["**/internal/admission/core/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: the core imports no other layer
        account:
          list-mode: lax
          files: ["**/internal/admission/account/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: account imports only the core
        formats:
          list-mode: lax
          files: ["**/internal/admission/formats/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/formats
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: formats imports only the core
        replay:
          list-mode: lax
          files: ["**/internal/admission/replay/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
            - github.com/usher/usher/internal/admission/replay
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: replay imports only core and account
        learn:
          list-mode: lax
          files: ["**/internal/admission/learn/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
            - github.com/usher/usher/internal/admission/replay
            - github.com/usher/usher/internal/admission/learn
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: learn imports only core, account and replay
        advice:
          list-mode: lax
          files: ["**/internal/admission/advice/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
            - github.com/usher/usher/internal/admission/replay
            - github.com/usher/usher/internal/admission/learn
            - github.com/usher/usher/internal/admission/advice
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: advice reads no format, prints nothing and knows no service
        report:
          list-mode: lax
          files: ["**/internal/admission/report/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
            - github.com/usher/usher/internal/admission/formats
            - github.com/usher/usher/internal/admission/replay
            - github.com/usher/usher/internal/admission/learn
            - github.com/usher/usher/internal/admission/advice
            - github.com/usher/usher/internal/admission/report
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: report knows no service
        choice:
          list-mode: lax
          files: ["**/internal/admission/choice/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/formats
            - github.com/usher/usher/internal/admission/learn
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: choice imports only core, formats and learn
        study:
          files: ["**/internal/admission/study/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/admission/live
              desc: a study runs no service
        live:
          list-mode: lax
          files: ["**/internal/admission/live/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/account
            - github.com/usher/usher/internal/admission/formats
            - github.com/usher/usher/internal/admission/learn
            - github.com/usher/usher/internal/admission/live
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: live imports only core, account, formats and learn
        model-of-slurm:
          list-mode: lax
          files: ["**/internal/admission/adapter/slurm/model/**", "!$test"]
          deny:
            - {pkg: os, desc: the model calls nothing}
            - {pkg: time, desc: time is an input to the model}
        adapter:
          list-mode: lax
          files: ["**/internal/admission/adapter/**", "!**/internal/admission/adapter/slurm/model/**", "!$test"]
          allow:
            - github.com/usher/usher/internal/admission/core
            - github.com/usher/usher/internal/admission/formats
            - github.com/usher/usher/internal/admission/live
            - github.com/usher/usher/internal/admission/adapter
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: an adapter imports only core, formats and live
        parts-of-live:
          files: ["**/internal/admission/live/**", "!**/internal/admission/live/api/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/admission/live/service
              desc: the service puts the parts together, and only the API calls it
        front-of-live:
          files: ["**/internal/admission/live/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/admission/live/api
              desc: nothing behind the API knows of it
            - pkg: github.com/usher/usher/internal/admission/live/web
              desc: the command hands the dashboard to the API

        # The two sides share only the small packages beside them.
        admission:
          files: ["**/internal/admission/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/seating
              desc: admission does not import seating
        seating:
          files: ["**/internal/seating/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: seating reaches admission only over HTTP, through the client
        shared:
          files: ["**/internal/*/*.go", "**/client/*.go", "!**/internal/cli/*.go", "!**/bench/internal/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/admission
              desc: a shared package imports neither side
            - pkg: github.com/usher/usher/internal/seating
              desc: a shared package imports neither side
        below-the-command-line:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/usher/usher/internal/cli
              desc: only a program imports the command line

        # usher itself links no Kubernetes library, directly or through an adapter.
        kubernetes:
          files:
            - $all
            - "!**/internal/admission/adapter/**"
            - "!**/internal/cli/kubecli/**"
            - "!**/cmd/usher-kube/**"
            - "!**/bench/kube/**"
            - "!**/bench/kueue/**"
            - "!**/deploy/release/**" # it writes the manual pages of both programs
            - "!$test"
          deny:
            - {pkg: k8s.io, desc: Kubernetes belongs in its adapter}
            - {pkg: sigs.k8s.io, desc: Kubernetes belongs in its adapter}
            - pkg: github.com/usher/usher/internal/admission/adapter/kube
              desc: only usher-kube links Kubernetes
            - pkg: github.com/usher/usher/internal/cli/kubecli
              desc: only usher-kube links Kubernetes

        # What decides is pure, so that the same input gives the same decisions under every driver.
        no-clock:
          files:
            - "**/internal/admission/core/**"
            - "**/internal/admission/account/**"
            - "**/internal/seating/{loadindex,balance}/*.go"
            - "!**/internal/admission/core/terms/calendar.go" # it needs the lengths of months; forbidigo keeps the clock out
            - "!$test"
          deny:
            - {pkg: time, desc: time is an input to the core}
        no-outside-world:
          files:
            - "**/internal/admission/core/**"
            - "**/internal/admission/account/**"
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
            - pkg: github.com/usher/usher/internal/textfile
              desc: the core touches no file
            - pkg: github.com/usher/usher/internal/safefile
              desc: the core touches no file
            - pkg: github.com/usher/usher/internal/httpcall
              desc: the core touches no network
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
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)$
          pkg: ^time$
          msg: time is an input to the core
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
      - path-except: internal/admission/core/terms/calendar\.go$
        linters: [forbidigo]
        text: time is an input to the core
      - path: example_test\.go$
        linters: [forbidigo]
        text: fmt\.Print

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
