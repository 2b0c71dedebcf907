package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

const (
	syncEvery   = 5 * time.Second
	syncTimeout = 30 * time.Second

	previousKey = "previous.crt" // in the Secret: the certificate that some replica may still be serving
)

// A keeper shares one certificate with the other replicas through a Secret, renews it, and has the API server trust it.
// Every replica runs one. Their writes are conditional, so of two that race, one wins and the other follows.
type keeper struct {
	client  kubernetes.Interface
	options Options
	now     func() time.Time
	log     logr.Logger

	serving   atomic.Pointer[tls.Certificate]
	published []byte // the Secret's certificate at the last sync
}

// NeedLeaderElection tells the manager to run it on every replica.
func (k *keeper) NeedLeaderElection() bool { return false }

// Start syncs until ctx ends. It outlasts failures, since pods pass ungated meanwhile and the controller has work to do.
func (k *keeper) Start(ctx context.Context) error {
	for reported := ""; ; {
		if err := k.sync(ctx); err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			k.log.Error(err, "new pods may pass ungated")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(syncEvery):
		}
	}
}

func (k *keeper) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := k.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errors.New("the webhook has no certificate yet")
}

func (k *keeper) sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lostRace, func() error {
		data, err := k.freshSecret(ctx)
		if err != nil {
			return fmt.Errorf("keeping the certificate in the Secret %s/%s: %w", k.options.Namespace, k.options.Name, err)
		}
		current := data[corev1.TLSCertKey]
		pair, err := tls.X509KeyPair(current, data[corev1.TLSPrivateKeyKey])
		if err != nil {
			return err
		}
		// While the old certificate is still trusted, the API servers get one round to hear of the new one.
		serving := k.serving.Load()
		if serving == nil || bytes.Equal(k.published, current) || !bytes.Equal(encodeCertificate(serving.Leaf.Raw), data[previousKey]) {
			k.serving.Store(&pair)
		}
		if err := k.publish(ctx, slices.Concat(current, data[previousKey])); err != nil {
			return fmt.Errorf("setting caBundle in the MutatingWebhookConfiguration %s: %w", k.options.Name, err)
		}
		k.published = current
		return nil
	})
}

// freshSecret returns the Secret's data, after replacing a certificate that is missing, damaged or due.
func (k *keeper) freshSecret(ctx context.Context) (map[string][]byte, error) {
	secrets := k.client.CoreV1().Secrets(k.options.Namespace)
	secret, err := secrets.Get(ctx, k.options.Name, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: k.options.Name}}
	} else if err != nil {
		return nil, err
	}
	host := k.options.Name + "." + k.options.Namespace + ".svc"
	old, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	usable := err == nil && old.Leaf.VerifyHostname(host) == nil
	if usable && k.now().Before(old.Leaf.NotAfter.Add(-renewBefore)) {
		return secret.Data, nil
	}

	certificate, key, err := newCertificate(host, k.now())
	if err != nil {
		return nil, err
	}
	secret.Data = map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}
	if usable {
		secret.Data[previousKey] = encodeCertificate(old.Leaf.Raw)
	}
	if missing {
		_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err == nil {
		k.log.Info("made a new certificate", "host", host)
	}
	return secret.Data, err
}

// publish never creates the configuration: whoever deleted it wants no more pods gated.
func (k *keeper) publish(ctx context.Context, bundle []byte) error {
	configurations := k.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	configuration, err := configurations.Get(ctx, k.options.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	stale := false
	for i := range configuration.Webhooks {
		trusted := &configuration.Webhooks[i].ClientConfig.CABundle
		stale = stale || !bytes.Equal(*trusted, bundle)
		*trusted = bundle
	}
	if stale {
		_, err = configurations.Update(ctx, configuration, metav1.UpdateOptions{})
	}
	return err
}
