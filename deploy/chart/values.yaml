image:
  repository: usher # build deploy/Dockerfile, and push it where your nodes can pull it
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets

# Watch and report only. With false, usher decides in each namespace that has the label usher/admission=enabled.
shadow: true
# Work inside Kueue, which must be installed, in place of the pod gate. No namespace needs a label then.
kueue: false
# Choose the node too. It has no effect in shadow mode.
pin: false
# As the flags of those names; empty leaves their defaults.
patience: ""
objective: ""
autoscaler: "" # detect, "on" or "off"
# Prices and terms: the contents of the file that --config reads.
config: {}
# A fixed policy, from --set-file policy=FILE. Without one, usher learns.
policy: ""
logFormat: json
extraArgs: []

# A Secret with the key USHER_TOKEN, and optionally USHER_READ_TOKEN. Without one, the chart makes both at random.
tokenSecret: ""

# The ledger is in SQLite on this volume, unless database.secret is set.
volume:
  enabled: true # with false, the ledger and all that was learned go with the pod
  size: 10Gi
  storageClass: "" # the cluster's default
  existingClaim: ""
# A Secret that holds a PostgreSQL URL under the given key.
database:
  secret: ""
  key: url
replicas: 1 # more need the database

ports:
  http: 8470
  webhook: 9443

resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 1Gi}
# Give usher a high priority: it has to find room in a full cluster.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
