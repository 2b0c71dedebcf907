package cli

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/usher/usher/internal/admission/formats/eventfile"
	"github.com/usher/usher/internal/admission/live/console"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/httpcall"
	"github.com/usher/usher/internal/spelling"
)

func newEventsCommand(o *operator) *cobra.Command {
	list := httpcall.To(http.MethodGet, "events")
	cmd := o.command("events", "List, announce or withdraw known changes in demand", cobra.NoArgs, func([]string) error {
		return askAndShow(o, list, console.Events)
	})
	cmd.AddCommand(newAddEventCommand(o), o.command("remove ID", "Withdraw an event", cobra.ExactArgs(1), func(args []string) error {
		// The service reports success for an unknown id, so a misspelt one is caught here.
		known, err := ask[view.EventList](o, list)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(known.Events, func(e view.Event) bool { return e.ID == args[0] })
		if i < 0 {
			return fault.Usage("there is no event "+spelling.Quote(args[0]), "usher events lists them")
		}
		if _, err := ask[struct{}](o, httpcall.To(http.MethodDelete, "events", args[0])); err != nil {
			return err
		}
		return say(o, known.Events[i], args[0]+" is withdrawn")
	}))
	return cmd
}

type eventFlags struct {
	typeName, from, to, factor, note string
}

func newAddEventCommand(o *operator) *cobra.Command {
	var f eventFlags
	cmd := o.command("add [ID] --from TIME --to TIME --factor F", "Announce a change in demand, or correct the one with that id", cobra.MaximumNArgs(1),
		func(args []string) error { return f.announce(o, args) })
	cmd.Example = `  usher events add --type G2 --factor 3 --from "Sunday 18:00" --to 22:00
  usher events add holiday --factor 0.3 --from 2026-12-24 --to 3d`
	flags := cmd.Flags()
	flags.StringVar(&f.typeName, "type", "", "the `NAME` of the type whose arrivals change (default: all)")
	flags.StringVar(&f.from, "from", "", "the local `TIME` at which it starts: \"Sunday 18:00\", \"tomorrow 6pm\", a date, or now")
	flags.StringVar(&f.to, "to", "", "the `TIME` at which it ends, or how long it lasts")
	flags.StringVar(&f.factor, "factor", "", "multiply the usual arrival rate by `F`")
	flags.StringVar(&f.note, "note", "", "a free `TEXT` note")
	for _, name := range []string{"from", "to", "factor"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}

func (f *eventFlags) announce(o *operator, args []string) error {
	factor, err := eventfile.Factor(f.factor)
	if err != nil {
		return inFlag("factor", err)
	}
	// The service's clock is the one that the event will run on.
	status, err := ask[view.Status](o, httpcall.To(http.MethodGet, "status"))
	if err != nil {
		return err
	}
	now := status.Now.Local().Truncate(time.Second)
	from, fromErr := console.Coming(f.from, now, now)
	to, toErr := console.Coming(f.to, now, from)
	if err := cmp.Or(inFlag("from", fromErr), inFlag("to", toErr)); err != nil {
		return err
	}
	// The same command, run again, then replaces its event rather than multiplying it.
	id := cmp.Or(f.typeName, "all") + from.Format("-20060102-1504")
	if len(args) == 1 {
		id = args[0]
	}
	body := struct {
		Type   string  `json:"type"`
		From   string  `json:"from"`
		To     string  `json:"to"`
		Factor float64 `json:"factor"`
		Note   string  `json:"note"`
	}{f.typeName, queryTime(from), queryTime(to), factor, f.note}
	if err := askAndShow(o, httpcall.WithJSON(httpcall.To(http.MethodPut, "events", id), body), func(e view.Event) string {
		return console.Events(view.EventList{Events: []view.Event{e}})
	}); err != nil {
		return err
	}
	if to.Before(now) {
		o.notice("this event is over, so it only corrects the history")
	}
	return nil
}
