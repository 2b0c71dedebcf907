package kube

import (
	"context"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestEachPageIsCutDownBeforeTheNextIsRead(t *testing.T) {
	const pages = 3
	served, cutDown := 0, 0
	source := &toolscache.ListWatch{ListWithContextFunc: func(_ context.Context, asked metav1.ListOptions) (runtime.Object, error) {
		if asked.Limit == 0 || asked.ResourceVersion != "" || cutDown != served || served > 0 && asked.Continue != strconv.Itoa(served) {
			t.Fatalf("asked for %+v after %d pages, of which %d were cut down", asked, served, cutDown)
		}
		page := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: make([]corev1.Node, 1)}
		if served++; served < pages {
			page.Continue = strconv.Itoa(served)
		}
		return page, nil
	}}
	keep := func(full any) (any, error) {
		cutDown++
		return readNode(full.(*corev1.Node)), nil
	}
	listed, err := listInPages(t.Context(), source, keep)
	if err != nil {
		t.Fatal(err)
	}
	list := listed.(*internalversion.List)
	if _, kept := list.Items[0].(*node); !kept || len(list.Items) != pages || list.ResourceVersion != "7" {
		t.Errorf("listed %+v", list)
	}
}
