package commands

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/scontrol"
)

// Config is the output of scontrol show config.
type Config string

// Config returns the controller's settings.
func (c *Client) Config(ctx context.Context) (Config, error) {
	text, err := c.text(ctx, "scontrol", "show", "config")
	return Config(text), err
}

// AccountingConfig returns the settings of slurmdbd, which sacctmgr prints after some of the controller's.
func (c *Client) AccountingConfig(ctx context.Context) (Config, error) {
	text, err := c.text(ctx, "sacctmgr", "show", "config")
	_, own, found := strings.Cut(text, "SlurmDBD configuration")
	if err == nil && !found {
		err = errors.New("sacctmgr shows no settings of slurmdbd")
	}
	return Config(own), err
}

// Value returns a setting, or "" where it has none.
func (c Config) Value(key string) string {
	for line := range strings.Lines(string(c)) {
		if name, value, _ := strings.Cut(line, "="); strings.EqualFold(strings.TrimSpace(name), key) {
			return given(strings.TrimSpace(value))
		}
	}
	return ""
}

// Lists reports whether a setting that is a list has the word.
func (c Config) Lists(key, word string) bool {
	return slices.Contains(strings.Split(strings.ToLower(c.Value(key)), ","), strings.ToLower(word))
}

// HasAccounting reports whether the cluster keeps its history, accounts and QOS in slurmdbd.
func (c Config) HasAccounting() bool {
	return strings.HasSuffix(c.Value("AccountingStorageType"), "slurmdbd")
}

// Nodes returns the nodes that are in a partition.
func (c *Client) Nodes(ctx context.Context) (nodes []scontrol.Node, err error) {
	err = c.run(ctx, call{args: []string{"scontrol", "--all", "--oneliner", "show", "nodes"}}, func(output io.Reader) (err error) {
		nodes, err = scontrol.Nodes("scontrol show nodes", output)
		return err
	})
	return nodes, err
}

// Partitions is the output of scontrol show partitions, a line for each.
type Partitions string

// Partitions returns them all, hidden ones too.
func (c *Client) Partitions(ctx context.Context) (Partitions, error) {
	text, err := c.text(ctx, "scontrol", "--all", "--oneliner", "show", "partitions")
	return Partitions(text), err
}

// Partition is what usher heeds of one, besides its part in a priority.
type Partition struct {
	// Tier is PriorityTier, which outranks any priority.
	Tier int32
	// Up is false where Slurm starts no job. One that is drained still starts those that it has.
	Up bool
}

// ByName returns each partition.
func (p Partitions) ByName() map[string]Partition {
	partitions := map[string]Partition{}
	for line := range strings.Lines(string(p)) {
		values := pairs(line)
		tier, _ := strconv.ParseUint(values["PriorityTier"], 10, 16)
		partitions[values["PartitionName"]] = Partition{Tier: int32(tier), Up: values["State"] == "UP" || values["State"] == "DRAIN"}
	}
	return partitions
}

// Reservation keeps nodes from other jobs than its own for a time.
type Reservation struct {
	Name     string
	From, To cluster.Millis
	Nodes    []string
	// CPUs is what it holds of them in all.
	CPUs int64
}

// Reservations returns those that hold nodes, now or later.
func (c *Client) Reservations(ctx context.Context) ([]Reservation, error) {
	text, err := c.text(ctx, "scontrol", "--oneliner", "show", "reservations")
	if err != nil {
		return nil, err
	}
	var reservations []Reservation
	for line := range strings.Lines(text) {
		values := pairs(line)
		if values["ReservationName"] == "" {
			continue
		}
		nodes, err := ExpandHosts(given(values["Nodes"]))
		if err != nil {
			return nil, err
		}
		var held Ask
		if err := held.readTRES(values["TRES"]); err != nil {
			return nil, err
		}
		if len(nodes) > 0 {
			from, to := instant(values["StartTime"]), instant(values["EndTime"])
			reservations = append(reservations, Reservation{Name: values["ReservationName"], From: from, To: to, Nodes: nodes, CPUs: held.CPUs})
		}
	}
	return reservations, nil
}

// QOS returns the priority of each QOS, as the table that sacctmgr would print. It asks the controller, which also knows
// them while slurmdbd is away.
func (c *Client) QOS(ctx context.Context) (string, error) {
	text, err := c.text(ctx, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=qos")
	rows := []string{"Name|Priority"}
	for line := range strings.Lines(text) {
		if values := pairs(line); values["QOS"] != "" {
			name, _, _ := strings.Cut(values["QOS"], "(")
			rows = append(rows, name+"|"+cmp.Or(values["Priority"], "0"))
		}
	}
	return strings.Join(rows, "\n"), err
}

// IsOperator reports whether the controller has a user down as an Operator or an Administrator.
func (c *Client) IsOperator(ctx context.Context, user string) (bool, error) {
	text, err := c.text(ctx, "scontrol", "--oneliner", "show", "assoc_mgr", "flags=users", "users="+user)
	for line := range strings.Lines(text) {
		if values := pairs(line); strings.HasPrefix(values["UserName"], user+"(") {
			return values["AdminLevel"] == "Operator" || values["AdminLevel"] == "Administrator", err
		}
	}
	return false, err
}

// Shares returns the output of sshare: the tree of accounts, with their shares and usage.
func (c *Client) Shares(ctx context.Context) (string, error) {
	return c.text(ctx, "sshare", "--all", "--long", "--parsable2")
}
