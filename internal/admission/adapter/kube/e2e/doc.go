// Package e2e tests the built `usher kube` against a real etcd, kube-apiserver, kube-scheduler and
// kube-controller-manager. There is no kubelet, so the tests set each pod's phase themselves.
package e2e
