// Package webhook adds usher's gate to new pods, suspends new Jobs, and looks after the certificate with which it answers the API server.
//
// The MutatingWebhookConfiguration chooses the namespaces, and tells the API server to go on without an answer.
package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/usher/usher/internal/admission/adapter/kube/names"
	"github.com/usher/usher/internal/fault"
)

// Path is where the API server should send its reviews.
const Path = "/gate"

// Options says where the webhook listens, and by what name the API server knows it.
type Options struct {
	Address         string // such as ":9443"
	Namespace, Name string // of its Secret and Service; Name is also its MutatingWebhookConfiguration's
	Shadow          bool   // gate nothing
	Kueue           *names.Kueue
	// Review, if set, answers in place of the pod gate.
	Review admission.HandlerFunc
}

// Add has the manager serve the webhook, whether or not this replica leads.
func Add(mgr manager.Manager, options Options) error {
	host, port, err := splitAddress(options.Address)
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	keeper := &keeper{client: client, options: options, now: time.Now, log: mgr.GetLogger().WithName("webhook")}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){
		func(config *tls.Config) { config.GetCertificate = keeper.certificate },
	}})
	if options.Review == nil {
		options.Review = options.review
	}
	// A recovered panic would be a denial, whereas a dropped connection lets the pod through.
	server.Register(Path, &admission.Webhook{Handler: options.Review, RecoverPanic: new(false)})
	return errors.Join(mgr.Add(server), mgr.Add(keeper))
}

func splitAddress(address string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(portText)
	}
	if err != nil || port < 1 || port > math.MaxUint16 {
		return "", 0, fault.Usage(fmt.Sprintf("the webhook cannot listen on %q", address), "give an address with a port, such as :9443")
	}
	return host, port, nil
}

// review never denies a pod: one that it cannot read goes through as it is. It is called again if a later webhook
// changes the pod. Should that have given it a node, the gate has to go, or the API server would refuse the pod.
func (o Options) review(_ context.Context, request admission.Request) admission.Response {
	if o.Shadow || !o.covers(request) {
		return admission.Allowed("")
	}
	if request.Resource.Group == batchv1.GroupName && request.Resource.Resource == "jobs" {
		return o.reviewJob(request)
	}
	var pod corev1.Pod
	if request.Operation != admissionv1.Create || request.Resource.Resource != "pods" || json.Unmarshal(request.Object.Raw, &pod) != nil {
		return admission.Allowed("")
	}
	gate, gates := corev1.PodSchedulingGate{Name: names.Gate}, pod.Spec.SchedulingGates
	switch at, exempt := slices.Index(gates, gate), pod.Spec.NodeName != "" || o.Kueue.ManagesPod(&pod); {
	case at >= 0 && exempt:
		return admission.Patched("", jsonpatch.NewOperation("remove", "/spec/schedulingGates/"+strconv.Itoa(at), nil))
	case at >= 0 || exempt || names.IsSystemPod(&pod):
		return admission.Allowed("")
	}
	return admission.Patched("", jsonpatch.NewOperation("add", "/spec/schedulingGates", append(gates, gate)))
}

// covers holds even if someone widens the configuration.
func (o Options) covers(request admission.Request) bool {
	return request.SubResource == "" && request.Namespace != o.Namespace && !names.IsSystemNamespace(request.Namespace)
}
