{{- /*
A job that removes the webhook and then every gate: before an uninstall, and on going back to shadow mode,
in which nothing would admit the pods that are waiting. Its rights exist only while it runs.
It runs after an uninstall too, for what usher did until it stopped, such as taking a Job back or writing a boost.
An upgrade from shadow mode to shadow mode needs none, unless the last upgrade failed: that may have changed the
Deployment and then released nothing, as when --wait times out. Helm's Secret for that revision has its status.
*/}}
{{- define "usher.hook" -}}
{{- $decided := true -}}
{{- with (lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name).spec -}}
{{- $last := lookup "v1" "Secret" $.Release.Namespace (printf "sh.helm.release.v1.%s.v%d" $.Release.Name (sub $.Release.Revision 1)) -}}
{{- $failed := ne (dig "metadata" "labels" "status" "" $last) "deployed" -}}
{{- $decided = or $failed (not (has "--shadow" (first .template.spec.containers).args)) -}}
{{- end -}}
name: {{ .Release.Name }}-release
labels: {{- include "usher.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
    {{- if not .Values.shadow }},post-delete{{ else }},post-rollback{{ if $decided }},post-upgrade{{ end }}{{ end }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "usher.hook" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "usher.hook" . | nindent 2 }}
rules:
  {{- if .Values.kueue }}
  {{- include "usher.kueueReleaseRules" . | nindent 2 }}
  {{- else }}
  - {apiGroups: [""], resources: [pods], verbs: [list, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, patch]}
  {{- end }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ .Release.Name }}]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "usher.hook" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-release}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace }}, name: {{ .Release.Name }}-release}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "usher.hook" . | nindent 2 }}
    helm.sh/hook-weight: "1"
  namespace: {{ .Release.Namespace }}
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-release
      {{- include "usher.pod" . | nindent 6 }}
      containers:
        - name: release
          {{- include "usher.container" . | nindent 10 }}
          args: [release, --remove-webhook={{ .Release.Name }}{{ if .Values.kueue }}, --kueue{{ end }}]
          # Small, so that it finds room in a full cluster.
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
