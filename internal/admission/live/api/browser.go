package api

import (
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/usher/usher/internal/spelling"
)

// sameOriginOnly guards a server that has no token from the pages that a browser on its machine
// has open. With a token there is no need: a browser never sends one unasked.
func sameOriginOnly(next http.Handler, names []string) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page whose own name has been rebound to 127.0.0.1 passes for the same origin.
		if host := hostName(r.Host); !isLoopback(host) && !slices.Contains(names, host) {
			writeProblem(w, http.StatusForbidden, "without a token the service does not answer to the name "+
				spelling.Quote(host)+"; call it localhost, or set USHER_TOKEN")
			return
		}
		if origins.Check(r) != nil {
			writeProblem(w, http.StatusForbidden, "a page from another origin may not call the service")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(hostAndPort string) string {
	return strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

var (
	safeHeaders = http.Header{
		"Cache-Control":                {"no-store"},
		"X-Content-Type-Options":       {"nosniff"},
		"Cross-Origin-Resource-Policy": {"same-origin"},
	}
	pageHeaders = http.Header{
		"Content-Security-Policy": {"default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"},
		"X-Frame-Options":         {"DENY"},
		"Referrer-Policy":         {"no-referrer"},
	}
)

func withHeaders(headers http.Header, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), headers)
		next.ServeHTTP(w, r)
	})
}
