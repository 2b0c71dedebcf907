package slurm

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/live/api"
	"github.com/usher/usher/internal/fault"
)

const orShadow = "; or run with --shadow, which changes nothing"

// checkSettings refuses a cluster on which usher's factors would do nothing, clash with others, or outlast it.
func checkSettings(config commands.Config) error {
	plugin := config.Value("PrioritySiteFactorPlugin")
	switch priority := config.Value("PriorityType"); {
	case priority != "priority/multifactor":
		return fault.Usage("PriorityType is "+priority+", under which Slurm ignores a site factor",
			"set PriorityType=priority/multifactor in slurm.conf, which keeps the order of arrival while no weight is set"+orShadow)
	case plugin != "" && strings.TrimPrefix(plugin, "site_factor/") != "none":
		return fault.Usage("the plugin "+plugin+" sets site factors, and would overwrite usher's",
			"take PrioritySiteFactorPlugin out of slurm.conf"+orShadow)
	case config.Lists("PriorityFlags", "INCR_ONLY"):
		return fault.Usage("PriorityFlags has INCR_ONLY, under which a priority that usher raised could not be lowered again",
			"take that flag out of slurm.conf"+orShadow)
	}
	return nil
}

// checkRights refuses a user who may not set factors or, in shadow mode, who sees no jobs but their own.
func checkRights(ctx context.Context, slurm *commands.Client, config commands.Config, shadow bool) error {
	if shadow && !config.Lists("PrivateData", "jobs") {
		return nil
	}
	privileged, err := isPrivileged(ctx, slurm, config)
	if privileged || err != nil {
		return err
	}
	name := userName()
	if shadow {
		return fault.Usage("PrivateData hides other users' jobs from "+name+", so usher cannot see the queue", grantFix(name))
	}
	return fault.Usage(name+" is not a Slurm Operator, and so may not set site factors", grantFix(name)+orShadow)
}

// isPrivileged reports whether usher runs as root, the SlurmUser or an Operator. PrivateData hides nothing from those.
func isPrivileged(ctx context.Context, slurm *commands.Client, config commands.Config) (bool, error) {
	uid := os.Getuid()
	if uid == 0 || strings.HasSuffix(config.Value("SlurmUser"), "("+strconv.Itoa(uid)+")") {
		return true, nil
	}
	return slurm.IsOperator(ctx, userName())
}

// privateKinds returns the kinds of PrivateData in config that the service would show.
func privateKinds(config commands.Config) []string {
	shown := []string{"accounts", "jobs", "nodes", "partitions", "reservations", "usage", "users"}
	return slices.DeleteFunc(shown, func(kind string) bool { return !config.Lists("PrivateData", kind) })
}

// checkPrivacy refuses to show every user of the login node what Slurm hides from them.
func checkPrivacy(config commands.Config, tokens api.Tokens) error {
	private := privateKinds(config)
	if tokens != (api.Tokens{}) || len(private) == 0 {
		return nil
	}
	return fault.Usage("PrivateData hides "+strings.Join(private, ", ")+" from Slurm's users, "+
		"but without a token every user of this machine could read that from usher",
		"set USHER_TOKEN to a secret, such as the output of `openssl rand -hex 32`")
}

// historyRights says what usher may do with the accounting history, which has a PrivateData of its own in slurmdbd.conf.
// The history is whole unless that hides other users' jobs from usher, and public only where it is known to hide nothing.
func historyRights(ctx context.Context, config commands.Config) (whole, public bool, err error) {
	slurm := &commands.Client{}
	accounting, err := slurm.AccountingConfig(ctx)
	if err != nil {
		return true, false, nil //nolint:nilerr // some sites keep sacctmgr from their users; sacct will tell of an outage
	}
	if !accounting.Lists("PrivateData", "jobs") {
		return true, len(privateKinds(accounting)) == 0, nil
	}
	whole, err = isPrivileged(ctx, slurm, config)
	return whole, false, err
}

func grantFix(name string) string {
	return fmt.Sprintf("have an admin run `sacctmgr modify user %s set AdminLevel=Operator` (for a user that sacctmgr does not know, "+
		"`sacctmgr add user %[1]s Account=ACCOUNT AdminLevel=Operator`), or run usher as the SlurmUser", name)
}

func userName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return strconv.Itoa(os.Getuid())
}

// checkAlone refuses to share the queue with an usher that the claim cannot see, as on another login node.
// Of two that started at once, the one with fewer factors gives way.
func (c *controller) checkAlone(q *queueView) error {
	usual, _ := q.site.DefaultCap()
	others, own := c.claim.OfAnotherUsher(q.jobs, q.shown, c.limit, usual)
	if others <= own {
		return nil
	}
	return fault.Usage(fmt.Sprintf("%d waiting jobs have site factors from another usher, on another login node or with another data folder", others),
		"stop that one; if it is no longer running, run `usher slurm reset --data FOLDER` with its folder, or wait until those jobs have started")
}
