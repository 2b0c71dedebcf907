{{/* The kinds of job that get the admission gate, which usher must then be able to take off. */}}
{{- define "usher.kueueKinds" -}}
batch: [jobs]
jobset.x-k8s.io: [jobsets]
kubeflow.org: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
trainer.kubeflow.org: [trainjobs]
ray.io: [rayjobs]
workload.codeflare.dev: [appwrappers]
{{- end }}

{{/* What it takes to let workloads go. */}}
{{- define "usher.kueueWrites" -}}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads, workloads/status], verbs: [patch]}
{{- range $group, $kinds := include "usher.kueueKinds" . | fromYaml }}
- {apiGroups: [{{ $group }}], resources: {{ toJson $kinds }}, verbs: [patch]}
{{- end }}
{{- end }}

{{- define "usher.kueueRules" -}}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, clusterqueues, localqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
  verbs: [list, watch]
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
# A Job has annotations and a deadline that its Workload lacks.
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
{{- if not .Values.shadow }}
{{ include "usher.kueueWrites" . }}
- {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks/status], verbs: [patch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ .Release.Name }}]
  verbs: [get, update]
{{- end }}
{{- end }}

{{- define "usher.kueueReleaseRules" -}}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads, admissionchecks], verbs: [list]}
# A ClusterQueue admits nothing while it lists an AdmissionCheck that has gone.
- {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [list, patch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list]}
{{ include "usher.kueueWrites" . }}
{{- end }}

{{- define "usher.kueueWebhook" -}}
rules:
  {{- range $group, $kinds := include "usher.kueueKinds" . | fromYaml }}
  - {operations: [CREATE], apiGroups: [{{ $group }}], apiVersions: ["*"], resources: {{ toJson $kinds }}, scope: Namespaced}
  {{- end }}
objectSelector:
  matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: [kube-system, kube-public, kube-node-lease, {{ quote .Release.Namespace }}]
{{- end }}
