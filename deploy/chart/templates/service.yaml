apiVersion: v1
kind: Service
metadata: {{- include "usher.metadata" . | nindent 2 }}
spec:
  selector: {{- include "usher.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.ports.http }}, targetPort: http}
    - {name: webhook, port: {{ .Values.ports.webhook }}, targetPort: webhook}
