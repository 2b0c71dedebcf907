apiVersion: v1
kind: ConfigMap
metadata: {{- include "usher.metadata" . | nindent 2 }}
data:
  config.yaml: {{ toYaml .Values.config | quote }}
  policy.json: {{ quote .Values.policy }}
{{- if not .Values.tokenSecret }}
{{- $name := include "usher.tokenSecret" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "usher.labels" . | nindent 4 }}
data:
  {{- range $key := list "USHER_TOKEN" "USHER_READ_TOKEN" }}
  {{ $key }}: {{ get $kept $key | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
{{- if and .Values.volume.enabled (not .Values.volume.existingClaim) (not .Values.database.secret) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "usher.metadata" . | nindent 2 }}
  annotations:
    # The history outlives an uninstall, and the next install takes it up.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.volume.size }}}
{{- end }}
