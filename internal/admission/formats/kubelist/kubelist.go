// Package kubelist describes the objects that `kubectl get -o json` prints, and reads their resources.
package kubelist

import (
	"bytes"

	"github.com/usher/usher/internal/admission/formats/jsonlist"
)

// Layout is that of kubectl's output. Its limit is well above the 1.5 MiB that etcd stores of one object.
var Layout = jsonlist.Layout{Key: "items", MaxObjectMiB: 16, Fix: "save the output of kubectl get -o json again, unchanged"}

// Detect reports whether a file that starts with head is Kubernetes JSON.
func Detect(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) &&
		(bytes.Contains(head, []byte(`"apiVersion"`)) || bytes.Contains(head, []byte(`"items"`)) || bytes.Contains(head, []byte(`"metadata"`)))
}
