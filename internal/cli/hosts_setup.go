package cli

import (
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/seating/dispatcher"
	"github.com/usher/usher/internal/seating/remote"
)

const setupsAtOnce = 8 // under sshd's default MaxStartups, in case the hosts share a jump host

func newSetupCommand(f *poolFlags) *cobra.Command {
	var from []string
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Copy usher to each host, into ~/.local/share/usher",
		Long: "Setup copies this usher to each host. Run it again after an upgrade.\n" +
			"For hosts with another system or processor, give their builds with --from.",
		Example: "  usher hosts setup\n  usher hosts setup --from usher_v0.1.0_linux_arm64.tar.gz",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.setup(cmd, from) },
	}
	cmd.Flags().StringArrayVar(&from, "from", nil, "for hosts of another platform, take usher from `PATH`: a release archive, a folder of them, or a binary (repeatable)")
	return cmd
}

func (f *poolFlags) setup(cmd *cobra.Command, from []string) error {
	pool, err := f.pool(cmd)
	if err != nil {
		return err
	}
	defaultFile, hasDefault := dispatcher.DefaultHostsFile()
	if f.hostsFile == "" {
		return fault.Usage("there is no hosts file", "list your hosts in "+defaultFile+", or pass --hosts")
	}
	installer, err := newInstaller(pool, from)
	if err != nil {
		return err
	}
	changed, failed := installOnAll(cmd, installer, pool.Hosts)
	if client, err := dispatcher.NewClient(pool, notice(cmd)); err == nil && changed > 0 {
		_, _, _ = client.Stop(cmd.Context()) // its agents may be of an older copy; their jobs carry on
	} else if err == nil {
		client.Retry(cmd.Context())
	}
	switch {
	case cmd.Context().Err() != nil:
		return cmd.Context().Err()
	case failed > 0:
		return fmt.Errorf("%d of %d hosts could not be set up", failed, len(pool.Hosts))
	case changed > 0 && !hasDefault:
		fmt.Fprintf(cmd.OutOrStdout(), "Give usher run the same --hosts, or save the list as %s.\n", defaultFile)
	}
	return nil
}

func newInstaller(pool dispatcher.Pool, from []string) (*remote.Installer, error) {
	builds, err := remote.ReadBuilds(from)
	if err != nil {
		return nil, err
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, err := remote.Identify(path)
	return remote.NewInstaller(pool.SSH, program, builds), err
}

func installOnAll(cmd *cobra.Command, installer *remote.Installer, hosts []remote.Host) (changed, failed int) {
	var work sync.WaitGroup
	var mutex sync.Mutex
	turns := make(chan struct{}, setupsAtOnce)
	for _, host := range hosts {
		turns <- struct{}{}
		work.Go(func() {
			done, hasChanged, err := installer.Install(cmd.Context(), host)
			<-turns
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil {
				if failed++; cmd.Context().Err() == nil {
					notice(cmd)(fmt.Sprintf("%s: %v", host.Name, err))
				}
				return
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", host.Name, done)
			if hasChanged {
				changed++
			}
		})
	}
	work.Wait()
	return changed, failed
}
