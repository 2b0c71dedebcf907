- metadata: {namespace: a, name: plain, uid: u1, annotations: {usher/type: batch}}
  spec:
    schedulingGates: [{name: usher/admission}]
    nodeSelector: {zone: x, disk: ssd}
    containers: [{resources: {requests: {cpu: 500m, memory: 1536Mi}}}]
- metadata: {namespace: a, name: choosy, uid: u2}
  spec:
    schedulingGates: [{name: usher/admission}]
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [east, west]}]}]
    containers: [{resources: {requests: {cpu: 1, memory: 1G}}}]
- metadata: {namespace: a, name: launcher, uid: u3, labels: {usher/group: run}, annotations: {usher/group-size: "2"}}
  spec:
    schedulingGates: [{name: usher/admission}]
    containers: [{resources: {requests: {cpu: 1}}}]
- metadata: {namespace: a, name: worker, uid: u4, labels: {usher/group: run}}
  spec:
    schedulingGates: [{name: usher/admission}]
    containers: [{resources: {requests: {cpu: 4}}}]
- metadata:
    namespace: a
    name: pinned
    uid: u5
    annotations: {usher/pinned-to: b, usher/pinned-uid: u5}
    ownerReferences: [{kind: Job, controller: true}]
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]
    containers: [{resources: {requests: {cpu: 1}}}]
