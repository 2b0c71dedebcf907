package slurm

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/usher/usher/internal/admission/adapter/slurm/commands"
	"github.com/usher/usher/internal/admission/adapter/slurm/factors"
	"github.com/usher/usher/internal/admission/adapter/slurm/model"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
	"github.com/usher/usher/internal/fault"
)

// What changes seldom is read only every so many cycles.
const (
	nodesEvery    = 4
	settingsEvery = 40
)

// A queueView is the queue as one cycle found it. It is never changed.
type queueView struct {
	at       cluster.Millis
	site     *model.Site
	jobs     []commands.Job
	requests []*cluster.Request // of each job
	shown    map[string]int64   // the site factors, by record; nil in shadow mode
}

// readAll is the first reading, with each reason to refuse.
func (c *controller) readAll(ctx context.Context) error {
	if err := c.readSettings(ctx); err != nil {
		return err
	}
	if !c.shadow && c.claim == nil {
		var err error
		c.claim, err = factors.NewClaim(c.site.Config, c.Server.Folder)
		if err != nil {
			return err
		}
	}
	if err := c.readNodes(ctx); err != nil {
		return err
	}
	if len(c.site.Nodes) == 0 {
		return fault.Usage("Slurm shows no node that is in a partition", "check `scontrol show nodes`; PrivateData=nodes hides them from all but Operators")
	}
	q, err := c.readQueue(ctx)
	if err != nil {
		return err
	}
	c.follower.see(q)
	c.publish(q)
	return nil
}

// readSettings reads what an admin changes by hand, and the shares.
func (c *controller) readSettings(ctx context.Context) (err error) {
	site := *c.site
	site.Config, err = c.slurm.Config(ctx)
	if err != nil {
		return err
	}
	if err := checkSettings(site.Config); err != nil && !c.shadow {
		return err
	} else if err != nil && c.site.Config == "" {
		c.log.Warn("before usher can go live, this must change", "what", err)
	}
	if err := checkRights(ctx, c.slurm, site.Config, c.shadow); err != nil {
		return err
	}
	if err := checkPrivacy(site.Config, c.Server.Tokens); err != nil {
		return err
	}
	if site.Config.HasAccounting() {
		c.qos, err = c.slurm.QOS(ctx)
		if err != nil {
			return err
		}
		// Only the simulation needs the shares, and it can do with the last ones, or with equal ones.
		if shares, err := c.slurm.Shares(ctx); err == nil {
			c.shares = shares
		}
	}
	c.site = &site
	return nil
}

// readNodes reads the nodes, partitions and reservations, and works out what follows from those and the settings.
func (c *controller) readNodes(ctx context.Context) (err error) {
	site := *c.site
	site.Nodes, err = c.slurm.Nodes(ctx)
	if err != nil {
		return err
	}
	partitions, err := c.slurm.Partitions(ctx)
	if err != nil {
		return err
	}
	site.Reservations, err = c.slurm.Reservations(ctx)
	if err != nil {
		return err
	}
	site.Partitions, site.Settings = partitions.ByName(), &scontrol.Settings{}
	for _, text := range []string{string(site.Config), string(partitions), c.qos} {
		if text != "" {
			err = cmp.Or(err, site.Settings.ReadConfig("Slurm's settings", strings.NewReader(text)))
		}
	}
	if err != nil {
		return err
	}
	if c.shares != "" {
		_ = site.Settings.ReadShares("sshare", strings.NewReader(c.shares)) // as in readSettings; PrivateData may hide most of them
	}

	limit, why := site.DefaultCap()
	if c.Cap > 0 {
		limit, why = c.Cap, "--cap"
	}
	if limit == 0 && !c.shadow {
		return fault.Usage("two partitions or QOS differ so little in priority that any factor would outweigh the difference",
			"raise PriorityWeightPartition or PriorityWeightQOS, or allow it with --cap POINTS")
	}
	if limit != c.limit {
		c.log.Info("the cap on usher's site factors", "points", limit, "why", why)
	}
	c.status.Reservations, c.status.Accounts = reservationsOf(&site), accountsOf(&site)
	const longestDefault = 30 * time.Second
	halfBackfill := time.Duration(site.Settings.Scheduler().BackfillInterval) * time.Millisecond / 2
	c.site, c.limit, c.pace.base = &site, limit, cmp.Or(c.Interval, min(max(halfBackfill, time.Second), longestDefault))
	return nil
}

func (c *controller) readQueue(ctx context.Context) (q *queueView, err error) {
	q = &queueView{site: c.site}
	q.jobs, err = c.slurm.Queue(ctx)
	if err != nil {
		return nil, err
	}
	q.at = cluster.Millis(time.Now().UnixMilli())
	translator := model.NewTranslator(c.site)
	q.requests = make([]*cluster.Request, len(q.jobs))
	for i := range q.jobs {
		q.requests[i] = translator.Request(&q.jobs[i])
	}
	if c.shadow {
		return q, nil
	}
	q.shown, err = c.slurm.SiteFactors(ctx)
	if err != nil {
		return nil, err
	}
	return q, c.checkAlone(q)
}

// readHistory returns the jobs that ended lately, oldest first. It reads ever longer spans back from now, and stops once it has enough.
func readHistory(ctx context.Context, now cluster.Millis) (history []commands.Job, err error) {
	// These calls go to slurmdbd, and need not take turns with those to the controller.
	accounting, span := &commands.Client{}, 6*cluster.Hour
	for to := now; to > now-model.HistorySpan && len(history) < model.HistoryJobs; to, span = to-span, 2*span {
		earlier, err := accounting.History(ctx, max(to-span, now-model.HistorySpan), to, model.HistoryJobs-len(history))
		if err != nil {
			return history, err
		}
		history = append(earlier, history...)
	}
	return history, nil
}
