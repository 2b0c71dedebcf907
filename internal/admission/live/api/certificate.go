package api

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/usher/usher/internal/fault"
)

// A certificate is a replica's own, which can be read again while it serves. It is nil where there is no TLS.
type certificate struct {
	certFile, keyFile string
	// previous is still trusted in a leader, since replicas are not renewed at one instant.
	current, previous atomic.Pointer[tls.Certificate]
}

// loadCertificate returns nil where there is to be no TLS.
func loadCertificate(certFile, keyFile string) (*certificate, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, fault.Usage("TLS needs a certificate and its key", "give both --tls-cert and --tls-key")
	}
	c := &certificate{certFile: certFile, keyFile: keyFile}
	pair, err := c.read()
	c.current.Store(pair)
	return c, err
}

// read returns what the files hold now, or nil where there is no TLS.
func (c *certificate) read() (*tls.Certificate, error) {
	if c == nil {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return nil, fault.Usage("cannot use the certificate: "+err.Error(), "give --tls-cert and --tls-key as a matching pair of PEM files")
	}
	return &pair, nil
}

// use has new connections get what read returned, and reports whether that is a change.
func (c *certificate) use(pair *tls.Certificate) bool {
	if pair == nil || slices.EqualFunc(pair.Certificate, c.current.Load().Certificate, bytes.Equal) {
		return false
	}
	c.previous.Store(c.current.Swap(pair))
	return true
}

func (c *certificate) serverTLS() *tls.Config {
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil }
	return &tls.Config{GetCertificate: current, MinVersion: tls.VersionTLS12}
}

// peerTLS is how a replica checks the leader at host. If the leader has renewed its certificate
// to the one that is in this replica's files too, this replica follows it.
func (c *certificate) peerTLS(host string, log *slog.Logger) *tls.Config {
	if c == nil {
		return &tls.Config{ServerName: host}
	}
	return &tls.Config{
		ServerName: host, InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does the checking
		VerifyConnection: func(state tls.ConnectionState) error {
			err, previous := verifyPeer(c.current.Load(), host, state), c.previous.Load()
			if err == nil || previous != nil && bytes.Equal(state.PeerCertificates[0].Raw, previous.Certificate[0]) {
				return nil
			}
			if renewed, _ := c.read(); renewed != nil && verifyPeer(renewed, host, state) == nil {
				c.use(renewed)
				log.Info("reloaded the certificate, as the leader has")
				return nil
			}
			return err
		},
	}
}

// verifyPeer checks a leader's certificate. Replicas often share one, made out
// to the name that clients use; holding its key is proof enough. Any other must be valid for host,
// and be signed by an authority that the system trusts or that is in this replica's own chain.
func verifyPeer(own *tls.Certificate, host string, state tls.ConnectionState) error {
	leaf := state.PeerCertificates[0]
	if bytes.Equal(leaf.Raw, own.Certificate[0]) {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return err
	}
	for _, der := range own.Certificate[1:] {
		if authority, err := x509.ParseCertificate(der); err == nil {
			roots.AddCert(authority)
		}
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range state.PeerCertificates[1:] {
		intermediates.AddCert(certificate)
	}
	_, err = leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: intermediates})
	return err
}
