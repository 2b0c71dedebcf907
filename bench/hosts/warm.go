//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const filesPerFolder = 100

// The build is as cheap as can be, so that the transfer is what is measured. It shows that the edit arrived.
const makefile = "all: build/out ; @cat $<\nbuild/out: d0/f0.c ; @mkdir -p build; tail -n 1 $< >$@\n"

// warmBuilds times make after an edit of one line in a large checkout.
func (r *rig) warmBuilds(ctx context.Context) error {
	top, host := r.file("checkout"), r.cluster.Hosts[0]
	if err := r.makeCheckout(ctx, top); err != nil {
		return err
	}
	run := []string{"run", "--hosts", r.file("first"), "--ssh-config", r.cluster.ConfigFile, "--send-repo", "--", "make", "-s"}
	ssh, copied := "ssh -F "+r.file("shared"), filepath.Join(host.Home, "copy")
	rsync := func(exclusions string) []string {
		return []string{"sh", "-c", fmt.Sprintf("rsync -a --delete %s -e '%s' ./ %s:%s && %[2]s %[3]s make -s -C %[4]s", exclusions, ssh, host.Name, copied)}
	}
	// The rival leaves out .git, which spares it half of the files, though git describe then fails there.
	names := []string{"usher run --send-repo", "rsync -a --delete, ssh make"}
	commands := [][]string{append([]string{r.file("usher")}, run...), rsync("--exclude=/build --exclude=/.git")}
	if r.earlier != "" {
		// It has a home of its own, or each build's helper would replace the other's.
		old := []string{"env", "HOME=" + r.file("earlier"), r.earlier}
		defer finish(r.command(context.WithoutCancel(ctx), old[0], append(old[1:], "hosts", "stop")...)) //nolint:errcheck // it also stops once idle
		names, commands = append(names, "the earlier usher"), append(commands, slices.Concat(old, run))
	}
	edits := 0
	build := func(side, _ int) (float64, error) {
		edits++
		time.Sleep(20 * time.Millisecond) // make would miss an edit in the same tick of the file system's clock as its last output
		line := fmt.Sprintf("int edit = %d;\n", edits)
		if err := os.WriteFile(filepath.Join(top, "d0/f0.c"), []byte(strings.Repeat("\n", edits)+line), 0o600); err != nil {
			return 0, err
		}
		var output strings.Builder
		cmd := r.command(ctx, commands[side][0], commands[side][1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = top, &output, os.Stderr
		start := time.Now()
		err := cmd.Run()
		if err == nil && output.String() != line {
			err = fmt.Errorf("it built %q", &output)
		}
		return time.Since(start).Seconds(), err
	}
	for side, name := range names {
		seconds, err := build(side, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		r.notes = append(r.notes, fmt.Sprintf("The first, cold build of `%s` took %.1f s.", name, seconds))
	}
	sides, err := r.takeTurns("Time of a build after an edit, s", names, len(names), build)
	if err != nil {
		return err
	}
	r.judge("A warm build's time over that of rsync and ssh", sides[0].over(sides[1]), 1.2)
	if r.earlier != "" {
		r.judge("A warm build's time over the earlier usher's", sides[0].over(sides[2]), 0.2)
	}
	return nil
}

func (r *rig) makeCheckout(ctx context.Context, top string) error {
	if _, err := exec.LookPath("rsync"); err != nil {
		return err
	}
	files := map[string]string{"Makefile": makefile, ".gitignore": "build/\n", "../first": r.cluster.Hosts[0].Name}
	for i := range r.files {
		files[fmt.Sprintf("d%d/f%d.c", i/filesPerFolder, i)] = strings.Repeat(fmt.Sprintf("int f%d(void);\n", i), 100)
	}
	for name, text := range files {
		path := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	commit := r.command(ctx, "sh", "-ec", "git init -q; git add .; git -c gc.auto=0 -c user.name=a -c user.email=a@example.com commit -qm first")
	commit.Dir = top
	return finish(commit)
}
