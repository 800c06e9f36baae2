package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/config/cron"
)

// maxNextTimes is the largest --count of `schedule next`.
const maxNextTimes = 100_000

func scheduleCommand(in *invocation) *cobra.Command {
	change := func(use, short string, do func(*client.Client, context.Context, string) (client.Schedule, error)) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.ExactArgs(1),
			RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
				s, err := do(c.Client, ctx, args[0])
				return in.reportSchedule(c, s, err)
			}),
		}
	}
	return commandGroup("schedule", "Start prompts and flows at set times", &cobra.Command{
		Use: "list", Short: "List the schedules, with their next times", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			header := []string{"NAME", "WHEN", "NEXT", "LAST", "TO", "WHAT"}
			return printAll(in, c.Schedules(ctx), "No schedules. `errand schedule add` makes one.", header, scheduleRow)
		}),
	},
		addScheduleCommand(in), editScheduleCommand(in),
		change("pause NAME", "Stop a schedule's ticks", (*client.Client).PauseSchedule),
		change("resume NAME", "Let a schedule go on from now", (*client.Client).ResumeSchedule),
		&cobra.Command{
			Use: "run NAME", Short: "Start a schedule's run now, and follow it", Args: cobra.ExactArgs(1),
			RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
				return in.followStarted(ctx, c, func() (client.Run, error) { return c.RunSchedule(ctx, args[0]) })
			}),
		},
		&cobra.Command{
			Use: "remove NAME", Short: "Remove a stored schedule, with its history", Args: cobra.ExactArgs(1),
			RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
				if err := c.RemoveSchedule(ctx, args[0]); err != nil {
					return err
				}
				return in.printDone("Removed schedule %s.", args[0])
			}),
		},
		historyCommand(in), nextCommand(in),
	)
}

func formatZonedTime(t time.Time) string { return t.Format("Mon 2006-01-02 15:04:05 -07:00") }

func scheduleRow(s client.Schedule) []string {
	next, last := cmp.Or(s.Reason, s.Status), "-"
	if len(s.Next) > 0 {
		next = formatZonedTime(s.Next[0])
	}
	if s.Last != nil {
		last = s.Last.Outcome
	}
	when := s.Cron + withPrefix("every ", s.Every) + withPrefix("at ", s.At) + withPrefix(" in ", s.Zone)
	return []string{s.Name, when, shorten(next, 60), last, cmp.Or(shorten(s.To, 40), "-"), s.Agent + s.Flow + withPrefix(": ", shorten(s.Prompt, 40))}
}

func (in *invocation) reportSchedule(c *connection, s client.Schedule, err error) error {
	if err != nil {
		return err
	}
	return in.printResult(s, func() {
		if len(s.Next) == 0 {
			fmt.Fprintf(in.out, "Schedule %s is %s.\n", s.Name, s.Status)
			return
		}
		fmt.Fprintf(in.out, "Schedule %s runs next at:\n", s.Name)
		for _, at := range s.Next {
			fmt.Fprintln(in.out, " ", formatZonedTime(at))
		}
		if !c.serving {
			fmt.Fprintln(in.progress, "Schedules run while `errand serve` does.")
		}
	})
}

func historyCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "history NAME", Short: "List a schedule's ticks, and what came of each", Args: cobra.ExactArgs(1)}
	limit := command.Flags().Int("limit", 20, "how many, up to 500")
	cursor := command.Flags().String("before", "", "the `CURSOR` that the page before gave")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		page, err := c.Ticks(ctx, args[0], *cursor, *limit)
		if err != nil {
			return err
		}
		return printPage(in, page, "It has had no tick yet.", []string{"TICK", "OUTCOME", "RUN", "NOTE"}, func(t client.Tick) []string {
			note := shorten(t.Reason, 100)
			if t.Count > 1 {
				note = fmt.Sprintf("and the %d before it", t.Count-1)
			} else if t.Manual {
				note = "by hand" + withPrefix("; ", note)
			}
			return []string{formatZonedTime(t.At), t.Outcome, t.Run, note}
		})
	})
	return command
}

func nextCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "next EXPR", Short: "Print the times of a crontab expression", Args: cobra.ExactArgs(1),
		Example: "  errand schedule next '30 2 * * *' --zone Europe/Berlin --from 2027-03-27T00:00:00Z --count 3",
	}
	zoneName := command.Flags().String("zone", "", "a `ZONE`, such as Europe/Berlin (default: the config's, or this machine's)")
	from := command.Flags().String("from", "", "only times after this `TIME` (default: now)")
	count := command.Flags().Int("count", 5, "how many")
	command.RunE = in.action(func(_ context.Context, args []string) error {
		expression, err := cron.Parse(args[0])
		if err != nil {
			return usageError{err}
		}
		zone, err := in.zone(*zoneName)
		if err != nil {
			return err
		}
		at := time.Now()
		if *from != "" {
			if at, err = cron.ParseTime(*from, zone); err != nil {
				return usagef("--from %v", err)
			}
		}
		if *count < 1 || *count > maxNextTimes {
			return usagef("--count must be from 1 to %d", maxNextTimes)
		}
		times := []string{}
		for at = expression.Next(at, zone); !at.IsZero() && len(times) < *count; at = expression.Next(at, zone) {
			times = append(times, at.In(zone).Format(time.RFC3339))
		}
		return in.printResult(client.Page[string]{Items: times}, func() {
			for _, text := range times {
				fmt.Fprintln(in.out, text)
			}
		})
	})
	return command
}

// zone loads the named time zone. If name is empty, it returns the default zone for schedules.
func (in *invocation) zone(name string) (*time.Location, error) {
	if name == "" {
		cfg, err := in.loadConfig()
		if err != nil {
			return nil, err
		}
		return cfg.Location(), nil
	}
	zone, err := cron.LoadZone(name)
	if err != nil {
		return nil, usageError{err}
	}
	return zone, nil
}
