package main

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const versionVariable = "github.com/usher/usher/internal/version.named"

var programs = []string{"usher", "usher-kube"}

// contents builds all that one platform's archive holds.
func (r release) contents(system, arch string) (files, error) {
	f := files{}
	env := []string{"GOOS=" + system, "GOARCH=" + arch}
	err := errors.Join(
		r.addPrograms(f, env),
		r.addLicences(f, env),
		r.addManual(f),
		addCompletions(f),
		f.addMatches(".", r.root, "README.md", "LICENSE", "docs/*.*", "docs/*/*.*"),
		f.addMatches(".", filepath.Join(r.root, "deploy"), "monitoring/*.yaml", "monitoring/*.json"),
	)
	if err == nil && system == "linux" {
		err = f.addMatches(".", filepath.Join(r.root, "deploy"), "systemd/*")
	}
	return f, err
}

func (r release) addPrograms(f files, env []string) error {
	folder, err := os.MkdirTemp("", "usher-release")
	if err != nil {
		return err
	}
	_, err = r.output(env, "go", "build", "-ldflags=-s -X "+versionVariable+"="+r.version, "-o", folder, "./cmd/...")
	return errors.Join(err, f.addMatches(".", folder, programs...), os.RemoveAll(folder))
}

// addLicences adds those of all that is linked into the programs, as most of them require.
func (r release) addLicences(f files, env []string) error {
	modules, err := r.output(env, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/...")
	if err != nil {
		return err
	}
	goRoot, err := r.output(nil, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	folders := map[string]string{"go": goRoot, "uplot": filepath.Join(r.root, "internal/page/uplot")}
	for line := range strings.SplitSeq(modules, "\n") {
		if module, folder, ok := strings.Cut(line, " "); ok {
			folders[module] = folder
		}
	}
	for name, folder := range folders {
		if err := f.addMatches(path.Join("licenses", name), folder, "LICENSE", "LICENSE.*", "LICENSE-*", "License", "NOTICE*", "COPYING*"); err != nil {
			return err
		}
	}
	return nil
}
