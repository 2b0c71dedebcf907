// Package web is the dashboard: static files that read the service's /v1 routes from the browser.
// They hold no data, so they are served without a token.
package web

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/usher/usher/internal/page"
)

//go:embed index.html assets
var files embed.FS

// contentPolicy lets the page load and call its own server alone. Trusted types make the browser
// refuse any string given as markup, so users' text cannot become any.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler serves the page at / and its files under /assets/.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, files, "index.html")
	})
	mux.HandleFunc("GET /assets/{name...}", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, files, "assets/"+r.PathValue("name"))
	})
	mux.HandleFunc("GET /assets/page/{name...}", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, page.Assets, r.PathValue("name"))
	})
	return mux
}

func serve(w http.ResponseWriter, r *http.Request, from fs.FS, name string) {
	if info, err := fs.Stat(from, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache") // an upgrade must not mix old and new modules
	http.ServeFileFS(w, r, from, name)
}
