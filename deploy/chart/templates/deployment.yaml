{{- $sqlite := not .Values.database.secret }}
{{- if and $sqlite (gt (int .Values.replicas) 1) }}
{{- fail "replicas share their ledger through PostgreSQL; set database.secret, or leave replicas at 1" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "usher.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $sqlite }}
    # One process at a time may open the ledger, and a rolling update does not wait for the old pod to end.
    type: Recreate
    {{- else }}
    # A full cluster has no room for a spare pod.
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- end }}
  selector:
    matchLabels: {{- include "usher.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "usher.selector" . | nindent 8 }}
      annotations:
        # The files are read at the start, so a change to them has to replace the pod.
        usher/files: {{ list .Values.config .Values.policy | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      {{- include "usher.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "usher.selector" . | nindent 14 }}
      containers:
        - name: usher
          {{- include "usher.container" . | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --name={{ .Release.Name }}
            - --listen=:{{ .Values.ports.http }}
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.kueue }}
            - --kueue
            {{- end }}
            {{- if .Values.shadow }}
            - --shadow
            {{- else }}
            - --webhook=:{{ .Values.ports.webhook }}
            {{- if .Values.pin }}
            - --pin
            {{- end }}
            {{- end }}
            {{- if $sqlite }}
            - --data=/var/lib/usher
            {{- else }}
            - --advertise=$(POD_IP)
            {{- end }}
            {{- if .Values.config }}
            - --config=/etc/usher/config.yaml
            {{- end }}
            {{- if .Values.policy }}
            - --policy=/etc/usher/policy.json
            {{- end }}
            {{- range $flag := list "patience" "objective" "autoscaler" }}
            {{- with include "usher.text" (get $.Values $flag) }}
            - {{ printf "--%s=%s" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          envFrom:
            - secretRef: {name: {{ include "usher.tokenSecret" . | quote }}}
          {{- if not $sqlite }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: USHER_DATABASE
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.database.secret }}, key: {{ quote .Values.database.key }}}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.ports.http }}}
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: files, mountPath: /etc/usher, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            {{- if $sqlite }}
            - {name: ledger, mountPath: /var/lib/usher}
            {{- end }}
      volumes:
        - name: files
          configMap: {name: {{ .Release.Name }}}
        - name: scratch
          emptyDir: {}
        {{- if $sqlite }}
        - name: ledger
          {{- if .Values.volume.enabled }}
          persistentVolumeClaim: {claimName: {{ .Values.volume.existingClaim | default .Release.Name | quote }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "usher.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "usher.selector" . | nindent 6 }}
{{- end }}
