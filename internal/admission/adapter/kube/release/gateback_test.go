package release

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/adapter/kube/names"
)

func TestAPodWhoseGateIsPutBackIsNotCountedAsReleased(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(kubetest.GatedPod("a", "p", "")); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	client := kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})
	if done, err := releaseEach(t.Context(), client, []held{{"pod", types.NamespacedName{Namespace: "a", Name: "p"}, ungate}}); done != 0 || !errors.Is(err, names.ErrGateIsBack) {
		t.Errorf("it released %d: %v", done, err)
	}
}
