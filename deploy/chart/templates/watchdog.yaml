{{- if not .Values.shadow }}
# While usher is down its webhook holds nothing new. This lets go what it held already.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name | trunc 43 }}-watchdog
  namespace: {{ .Release.Namespace }}
  labels: {{- include "usher.labels" . | nindent 4 }}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 0
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: {{ .Release.Name }}
          {{- include "usher.pod" . | nindent 10 }}
          containers:
            - name: watchdog
              {{- include "usher.container" . | nindent 14 }}
              args: [release, --if-dead-for=2m, --lease={{ .Release.Namespace }}/{{ .Release.Name }}{{ if .Values.kueue }}, --kueue{{ end }}]
              # Small, so that it finds room in a full cluster.
              resources:
                requests: {cpu: 10m, memory: 64Mi}
                limits: {memory: 256Mi}
{{- end }}
