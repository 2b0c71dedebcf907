apiVersion: v1
kind: ServiceAccount
metadata: {{- include "usher.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
rules:
  {{- if .Values.kueue }}
  {{- include "usher.kueueRules" . | nindent 2 }}
  {{- else }}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  # These add to what a pod or a Job needs.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  {{- if .Values.shadow }}
  # With no webhook to tell it, it looks up which namespaces opt in.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- else }}
  - {apiGroups: [""], resources: [pods], verbs: [patch{{ if .Values.pin }}, delete{{ end }}]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
  # To take back a group that has half started.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Release.Name }}]
    verbs: [get, update]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace }}, name: {{ .Release.Name }}}
{{- if or (not .Values.shadow) .Values.database.secret }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "usher.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit create to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ .Release.Name }}], verbs: [get, update]}
  {{- if not .Values.shadow }}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ .Release.Name }}], verbs: [get, update]}
  {{- if .Values.kueue }}
  # A dry run tells which of Kueue's features are on.
  - {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [create]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "usher.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace }}, name: {{ .Release.Name }}}
{{- end }}
