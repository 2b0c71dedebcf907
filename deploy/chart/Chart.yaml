apiVersion: v2
name: usher
description: Learns which pods a full cluster should admit, and leaves placing them to kube-scheduler
version: 0.1.0
appVersion: 0.1.0
# Scheduling gates are stable from 1.30.
kubeVersion: ">=1.30.0-0"
