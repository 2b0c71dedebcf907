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
{{- if not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace .Release.Name) }}
{{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
{{- $isDefault := eq (dig "metadata" "annotations" "storageclass.kubernetes.io/is-default-class" "" .) "true" }}
{{- $isChosen := $.Values.volume.storageClass | empty | ternary $isDefault (eq .metadata.name $.Values.volume.storageClass) }}
{{- if and $isChosen (regexMatch `nfs|smb|efs\.csi|aws-efs|azure-file|file\.csi\.azure|filestore|cephfs|lustre|fsx\.` .provisioner) }}
{{- fail (printf "the storage class %s is a network file system (%s), where SQLite can corrupt the ledger; set volume.storageClass to one of block storage, or set database.secret" .metadata.name .provisioner) }}
{{- end }}
{{- end }}
{{- end }}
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
