package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/adapter/kube/kubetest"
	"github.com/usher/usher/internal/admission/live/view"
)

// wantDashboardRoutes takes an usher with a pod "first" that runs, and holds another pod of its namespace back.
func wantDashboardRoutes(t *testing.T, u *usher, held string) {
	t.Helper()
	var queue view.QueuePage
	kubetest.Eventually(t, "the queue lists "+held, func() bool {
		return u.call(http.MethodGet, "/v1/queue?text=/"+held+"/", "", &queue) == http.StatusOK && len(queue.Requests) == 1
	})
	var (
		waiter    view.Request
		namespace view.CustomerReport
		onNode    view.SearchPage
	)
	u.call(http.MethodGet, "/v1/lookup?id="+url.QueryEscape(queue.Requests[0].ID), "", &waiter)
	u.call(http.MethodGet, "/v1/customer?name="+waiter.Customer, "", &namespace)
	u.call(http.MethodGet, "/v1/search?status=admitted&node="+u.requests()["first"][0].Nodes[0], "", &onNode)
	if waiter.WaitsFor == "" || namespace.Running != 1 || namespace.Waiting != 1 ||
		len(onNode.Requests) != 1 || !strings.Contains(onNode.Requests[0].ID, "/first/") {
		t.Errorf("the pod that waits is %+v, its namespace %+v, and the node has %+v", waiter, namespace, onNode)
	}
}
