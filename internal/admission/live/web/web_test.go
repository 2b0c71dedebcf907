package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/live/web"
)

func TestOnlyTheFilesAreServedAndUnderAStrictPolicy(t *testing.T) {
	for path, contentType := range map[string]string{
		"/":                          "text/html",
		"/assets/main.js":            "text/javascript",
		"/assets/page/page.css":      "text/css",
		"/assets/page/uplot/LICENSE": "text/plain",
		"/assets/":                   "",
		"/assets/sections":           "",
		"/assets/page/":              "",
		"/assets/missing.js":         "",
		"/elsewhere":                 "",
	} {
		answer := httptest.NewRecorder()
		web.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		policy := answer.Header().Get("Content-Security-Policy")
		switch {
		case contentType == "":
			if answer.Code != http.StatusNotFound {
				t.Errorf("%s: status %d, want 404", path, answer.Code)
			}
		case answer.Code != http.StatusOK || !strings.HasPrefix(answer.Header().Get("Content-Type"), contentType):
			t.Errorf("%s: status %d, headers %v", path, answer.Code, answer.Header())
		case !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe"):
			t.Errorf("%s: the policy is %q", path, policy)
		}
	}
}
