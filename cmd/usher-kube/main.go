// Usher-kube is `usher kube`: it admits the pods of a Kubernetes cluster, beside the cluster's own scheduler.
package main

import (
	"os"

	"github.com/usher/usher/internal/cli"
	"github.com/usher/usher/internal/cli/kubecli"
)

func main() { os.Exit(cli.KubeMain(kubecli.New())) }
