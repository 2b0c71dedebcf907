package api

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/ledger/pgtest"
	"github.com/usher/usher/internal/admission/live/service"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestReplicasFollowTheLeadersReload(t *testing.T) {
	database, folder := pgtest.Start(t), t.TempDir()
	clusterFile, pemFile := filepath.Join(folder, "cluster.yaml"), filepath.Join(folder, "both.pem")
	hosts := func(names string) { writeFile(t, clusterFile, "nodes: [{names: ["+names+"], capacity: {cpu: 4}}]") }
	first, renewed := certify(t, "usher.example", nil), certify(t, "usher.example", nil)
	roots := x509.NewCertPool()
	roots.AddCert(first.Leaf)
	roots.AddCert(renewed.Leaf)
	trust := &tls.Config{RootCAs: roots, ServerName: "usher.example"}
	writeCertificate(t, pemFile, first)
	hosts("a")
	start := func(hangups <-chan os.Signal) *replica {
		c := Config{Database: database.URL(), CertFile: pemFile, KeyFile: pemFile, Listen: "127.0.0.1:0", Hangups: hangups}
		c.Service.Reread = func(o *service.Options) (err error) {
			o.Scenario, err = config.Load(clusterFile)
			return err
		}
		if err := c.Service.Reread(&c.Service); err != nil {
			t.Fatal(err)
		}
		r := openReplica(t, c)
		r.client.Transport = &http.Transport{TLSClientConfig: trust}
		return r.start()
	}
	serves := func(r *replica, want *tls.Certificate) bool {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(r.URL(), "https://"), trust)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Equal(want.Leaf)
	}
	hangups := make(chan os.Signal)
	leader, second := start(hangups), start(nil)
	second.call("PUT /v1/requests/x", `{"demand": {"cpu": 1}, "nodes": ["a"]}`).is(200)

	hosts("b")
	writeCertificate(t, pemFile, renewed)
	second.call("POST /v1/reload", "").is(422, "which the file lacks")
	hosts("a, b")
	writeFile(t, pemFile, "half written")
	second.call("POST /v1/reload", "").is(422, "certificate")
	second.call("POST /v1/reload", `{"dry_run": true}`).is(422, "no body")
	second.call("GET /v1/nodes/b", "").is(404)
	if !serves(leader, first) {
		t.Fatal("a bad cluster file let the certificate change")
	}

	writeCertificate(t, pemFile, renewed)
	hangups <- syscall.SIGHUP
	eventually(t, "the leader has the new certificate", func() bool { return serves(leader, renewed) })
	second.router.leader.transport.CloseIdleConnections()
	second.call("GET /v1/nodes/b", "").is(200)
	second.awaitReadiness(200)
	if !serves(second, renewed) {
		t.Error("the second has not followed the leader's certificate")
	}

	// Nobody asks the second whether it is ready before it takes over.
	hosts("a, b, c")
	leader.call("POST /v1/reload", "").is(200, `"cluster_changed":true`)
	leader.call("PATCH /v1/requests/x", `{"nodes": ["c"]}`).is(200)
	leader.stop()
	eventually(t, "the second leads", second.router.service.Leading)
	second.call("GET /v1/nodes/c", "").is(200, `"copies":1`)
}
