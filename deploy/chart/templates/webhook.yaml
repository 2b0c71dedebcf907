{{- if not .Values.shadow }}
# usher keeps its certificate here. With the Secret made for it, it needs no right to create any.
apiVersion: v1
kind: Secret
metadata: {{- include "usher.metadata" . | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "usher.labels" . | nindent 4 }}
webhooks:
  - name: gate.admission.usher
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded # a later webhook may drop the gate, or give the pod a node
    timeoutSeconds: 3
    clientConfig: # usher fills in caBundle
      service:
        namespace: {{ .Release.Namespace }}
        name: {{ .Release.Name }}
        port: {{ .Values.ports.webhook }}
        path: /gate
    {{- if .Values.kueue }}
    {{- include "usher.kueueWebhook" . | nindent 4 }}
    {{- else }}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
      # An update counts where its owner resumes a Job.
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: usher/admission, operator: In, values: [enabled]}
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kube-public, kube-node-lease, {{ quote .Release.Namespace }}]
    {{- end }}
{{- end }}
