// Package e2e tests the built `usher kube` against a real etcd, kube-apiserver and kube-scheduler.
// There is no kubelet, so the tests set each pod's phase themselves.
package e2e
