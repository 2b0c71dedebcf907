package webhook

import (
	"crypto/x509"
	"encoding/json"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
)

// replicas are three keepers on one clock.
type replicas struct {
	t       *testing.T
	c       *kubetest.Cluster
	options Options
	now     time.Time
	keepers []*keeper
}

func startReplicas(t *testing.T) *replicas {
	t.Helper()
	c := plane.Get(t)
	r := &replicas{t: t, c: c, options: register(t, c, "keeper", registrationv1.Ignore), now: time.Now()}
	for range 3 {
		r.keepers = append(r.keepers, &keeper{client: c.Client(), options: r.options, now: func() time.Time { return r.now }})
	}
	r.syncAtOnce()
	return r
}

func (r *replicas) syncAtOnce() {
	var all sync.WaitGroup
	for _, k := range r.keepers {
		all.Go(func() {
			if err := k.sync(r.t.Context()); err != nil {
				r.t.Error(err)
			}
		})
	}
	all.Wait()
}

// trusted checks each replica's certificate as the API server would, and returns the different serial numbers.
func (r *replicas) trusted() map[string]bool {
	r.t.Helper()
	configuration, err := r.c.Client().AdmissionregistrationV1().MutatingWebhookConfigurations().Get(r.t.Context(), r.options.Name, metav1.GetOptions{})
	must(r.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	serials := map[string]bool{}
	for _, k := range r.keepers {
		serving, err := k.certificate(nil)
		must(r.t, err)
		_, err = serving.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: r.options.Name + ".usher.svc", CurrentTime: r.now})
		must(r.t, err)
		serials[serving.Leaf.SerialNumber.String()] = true
	}
	return serials
}

func TestReplicasThatStartTogetherShareOneCertificate(t *testing.T) {
	if serials := startReplicas(t).trusted(); len(serials) != 1 {
		t.Errorf("they serve %v", serials)
	}
}

func TestEveryReplicaIsTrustedThroughoutYearsOfRenewals(t *testing.T) {
	r := startReplicas(t)
	seen := map[string]bool{}
	for range 26 {
		r.now = r.now.AddDate(0, 1, 0)
		for _, k := range r.keepers {
			must(t, k.sync(t.Context()))
			for serial := range r.trusted() {
				seen[serial] = true
			}
		}
	}
	if len(seen) < 3 || len(seen) > 4 {
		t.Errorf("%d certificates in 26 months, want a new one about every eight", len(seen))
	}
}

func TestAClearedBundleIsPublishedAgain(t *testing.T) {
	r := startReplicas(t)
	_, err := r.c.Client().AdmissionregistrationV1().MutatingWebhookConfigurations().Patch(t.Context(), r.options.Name,
		types.JSONPatchType, []byte(`[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`), metav1.PatchOptions{})
	must(t, err)
	r.syncAtOnce()
	r.trusted()
}

func TestADamagedSecretIsReplaced(t *testing.T) {
	r := startReplicas(t)
	before := r.trusted()
	_, err := r.c.Client().CoreV1().Secrets("usher").Update(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: r.options.Name}, StringData: map[string]string{corev1.TLSCertKey: "damaged"},
	}, metav1.UpdateOptions{})
	must(t, err)
	r.syncAtOnce()
	for serial := range r.trusted() {
		if before[serial] {
			t.Error("the old certificate is still served")
		}
	}
}

// The fixture is never changed. Its key was made for this test, and guards nothing.
func TestTheSecretOfAnEarlierReleaseIsKept(t *testing.T) {
	c := plane.Get(t)
	c.AddNamespace(t, "usher", nil)
	stored, err := os.ReadFile("testdata/secret-v1.json")
	must(t, err)
	var secret corev1.Secret
	must(t, json.Unmarshal(stored, &secret))
	_, err = c.Client().CoreV1().Secrets("usher").Create(t.Context(), &secret, metav1.CreateOptions{})
	must(t, err)
	k := &keeper{client: c.Client(), options: Options{Namespace: "usher", Name: "usher"}, now: func() time.Time { return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) }}
	data, err := k.freshSecret(t.Context())
	if err != nil || !reflect.DeepEqual(data, secret.Data) || len(data[previousKey]) == 0 {
		t.Errorf("it has been replaced, or its earlier certificate is not found: %v", err)
	}
}
