{{- if and .Values.kueue .Values.pin }}
{{- fail "under Kueue usher chooses no nodes; leave pin at false" }}
{{- end }}
{{- range $value := list "patience" "autoscaler" }}
{{- if and $.Values.kueue (include "usher.text" (get $.Values $value)) }}
{{- fail (printf "%s is for the pod gate, which kueue replaces; leave it empty" $value) }}
{{- end }}
{{- end }}
{{- with (lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name).spec }}
{{- $args := (first .template.spec.containers).args }}
{{- if and (not (has "--shadow" $args)) (ne (has "--kueue" $args) $.Values.kueue) }}
{{- fail "nothing would let go what usher holds now; first upgrade with shadow=true, and then change kueue" }}
{{- end }}
{{- end }}
{{- if and .Values.kueue (not .Values.shadow) }}
# It does nothing until a ClusterQueue lists it, which is of use only where Kueue's admission gate is off.
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  controllerName: usher/admission
{{- end }}
