package api

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
)

// certify returns a certificate for name, signed by authority or, if that is nil, by itself.
func certify(t *testing.T, name string, authority *tls.Certificate) *tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour), IsCA: authority == nil, BasicConstraintsValid: true}
	template.Subject.CommonName = name
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: append([][]byte{der}, authority.Certificate...), PrivateKey: private, Leaf: leaf}
}

func writeCertificate(t *testing.T, file string, c *tls.Certificate) {
	key, _ := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Leaf.Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	writeFile(t, file, string(both))
}

func TestWhichLeadersAreTrusted(t *testing.T) {
	authority := certify(t, "authority", nil)
	own := certify(t, "usher.example", authority)
	for name, c := range map[string]struct {
		leader  *tls.Certificate
		trusted bool
	}{
		"the same certificate":  {own, true},
		"the same authority":    {certify(t, "leader.example", authority), true},
		"another name":          {certify(t, "other.example", authority), false},
		"an unknown authority":  {certify(t, "leader.example", certify(t, "authority", nil)), false},
		"one signed by its own": {certify(t, "leader.example", nil), false},
	} {
		err := verifyPeer(own, "leader.example", tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.leader.Leaf}})
		if (err == nil) != c.trusted {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnyReplicaAnswersOverTLS(t *testing.T) {
	database := pgtest.Start(t)
	certificate := certify(t, "usher.example", nil)
	file := filepath.Join(t.TempDir(), "both.pem")
	writeCertificate(t, file, certificate)
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	start := func() *replica {
		c := testConfig(t)
		c.Database, c.CertFile, c.KeyFile = database.URL(), file, file
		r := openReplica(t, c)
		r.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "usher.example"}}
		return r.start()
	}
	leader, second, third := start(), start(), start()

	second.call("PUT /v1/requests/a%2Fb", small, "Origin: "+second.URL()).is(200, `"id":"a/b"`)
	third.call("DELETE /v1/requests/a%2Fb", "").is(200, `"released"`)
	leader.call("GET /v1/requests/a%2Fb", "").is(200, `"released"`)
	second.call("GET /v1/nodes", "", forwardedHeader+": 1").is(503)
	second.call("GET /metrics", "").is(200, "usher_leading 0")

	poll := third.poll()
	third.stop()
	(<-poll).is(503)
	leader.stop()
	eventually(t, "the second leads", second.router.service.Leading)
	second.call("GET /v1/requests/a%2Fb?wait=1m", "").is(200, `"released"`)

	database.Stop()
	second.call("PUT /v1/requests/lost", small).is(503)
	second.awaitReadiness(503)
	second.call("GET /healthz", "").is(200)
	c := testConfig(t)
	c.Database = database.URL()
	late := openReplica(t, c)
	database.Restart()
	second.awaitReadiness(200)
	second.call("GET /v1/requests/lost", "").is(404)

	second.stop()
	late.start().call("GET /v1/requests/all", "").is(200, `"admitted"`)
}

func TestAHungLeaderIsLeftOnceAnotherLeads(t *testing.T) {
	reached := make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(reached)
		<-r.Context().Done()
	}))
	defer hung.Close()
	sound := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeText(w, "sound") }))
	defer sound.Close()
	var leader atomic.Pointer[string]
	leader.Store(&hung.URL)
	f := newForwarder("", func(context.Context) (string, error) { return *leader.Load(), nil }, nil, slog.New(slog.DiscardHandler))
	forward := func() int {
		reply := httptest.NewRecorder()
		f.forward(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/nodes", nil))
		return reply.Code
	}

	held := make(chan int)
	go func() { held <- forward() }()
	<-reached
	leader.Store(&sound.URL)
	if first, second := <-held, forward(); first != 503 || second != 200 {
		t.Errorf("the held call gave %d, and the next %d", first, second)
	}
}

func TestWhatIsAdvertised(t *testing.T) {
	host, _ := os.Hostname()
	for _, c := range []struct{ given, bound, want string }{
		{"", "10.0.0.5", "https://10.0.0.5:8470"},
		{"", "::", "https://" + host + ":8470"},
		{"usher-0.usher", "::", "https://usher-0.usher:8470"},
		{"[fd00::1]:9000", "::", "https://[fd00::1]:9000"},
		{"http://proxy:80/", "::", "http://proxy:80"},
	} {
		given, err := parseAdvertised(c.given, "https")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := advertise(given, "https", &net.TCPAddr{IP: net.ParseIP(c.bound), Port: 8470}); err != nil || !strings.EqualFold(got, c.want) {
			t.Errorf("%+v gave %s, %v", c, got, err)
		}
	}
}
