// Usher makes a full cluster earn more and finish sooner, by learning whom to admit and where to seat them.
package main

import (
	"os"

	_ "github.com/usher/usher/cmd/usher/startup"
	"github.com/usher/usher/internal/cli"
)

func main() { os.Exit(cli.Main()) }
