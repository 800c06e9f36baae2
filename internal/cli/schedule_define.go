package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"errand/internal/client"
	"errand/internal/config"
)

var timingFlags = []string{"cron", "every", "at"}

func addScheduleCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "add NAME --cron EXPR|--every SPAN|--at TIME [PROMPT]", Short: "Store a schedule", Args: cobra.MinimumNArgs(1),
		Example: "  errand schedule add digest --cron '0 9 * * 1-5' --zone Asia/Shanghai --to work/zhangsan \"Summarise yesterday's commits.\"\n" +
			"  errand schedule add nightly --every 24h --flow review --input branch=main",
	}
	flags := addScheduleFlags(command)
	command.MarkFlagsOneRequired(timingFlags...)
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		r := client.ScheduleRequest{Name: args[0]}
		if err := flags.apply(&r, args[1:]); err != nil {
			return err
		}
		s, err := c.AddSchedule(ctx, r)
		return in.reportSchedule(c, s, err)
	})
	return command
}

func editScheduleCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "edit NAME [PROMPT]", Short: "Change a stored schedule, and keep its history", Args: cobra.MinimumNArgs(1),
		Long:    "Change a stored schedule, and keep its history. What you do not give stays as it is. An empty value, as in --to '', means the default.",
		Example: "  errand schedule edit digest --cron '30 8 * * 1-5'\n  errand schedule edit digest \"Summarise yesterday's commits in five lines.\"",
	}
	flags := addScheduleFlags(command)
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		if len(args) == 1 && !flags.anyGiven() {
			return usagef("give a new prompt, or a flag such as --cron")
		}
		s, err := c.Schedule(ctx, args[0])
		if err != nil {
			return err
		}
		r := s.ScheduleRequest
		flags.clearReplaced(&r, len(args) > 1)
		if err := flags.apply(&r, args[1:]); err != nil {
			return err
		}
		s, err = c.EditSchedule(ctx, s.Name, client.ScheduleEdit{Revision: s.Revision, ScheduleRequest: r})
		return in.reportSchedule(c, s, err)
	})
	return command
}

// scheduleFlags are the flags that define a schedule.
type scheduleFlags struct{ *pflag.FlagSet }

func addScheduleFlags(command *cobra.Command) scheduleFlags {
	flags := pflag.NewFlagSet("schedule", pflag.ContinueOnError)
	flags.String("cron", "", "a crontab `EXPR`, or a shortcut such as @daily")
	flags.String("every", "", "a `SPAN`, such as 90s or 2h")
	flags.String("at", "", "one `TIME`, such as '2027-01-04 09:00'")
	flags.String("zone", "", "a `ZONE`, such as Europe/Berlin (default: the config's, or this machine's)")
	flags.String("agent", "", "the agent's `NAME` (default: the only one besides echo)")
	flags.String("flow", "", "a published flow's `NAME`, instead of a prompt")
	flags.StringArray("input", nil, "one `KEY=VALUE` of the flow's input")
	flags.String("to", "", "the `CHANNEL/CHAT` that gets the answer")
	flags.String("missed", "", "`WHICH` ticks run after downtime: once (default), skip or all")
	flags.String("grace", "", "the `SPAN` after which a tick is too late to run")
	flags.String("overlap", "", "`WHAT` a tick does while the last run is at work: skip (default), queue or allow")
	flags.String("session", "", "`WHICH` session each run gets: fresh (default) or keep")
	flags.String("only-if", "", "a `COMMAND` that runs first, and skips the run by exiting with 1")
	flags.String("idle-timeout", "", "the `SPAN` of silence that ends a turn (default 10m)")
	flags.String("project", "", "the `NAME` of the project that the prompt works on, or none")
	flags.Bool("may-schedule", false, "let its agent's tools add schedules")
	command.Flags().AddFlagSet(flags)
	command.MarkFlagsMutuallyExclusive(timingFlags...)
	return scheduleFlags{flags}
}

func (f scheduleFlags) anyGiven() (given bool) {
	f.VisitAll(func(flag *pflag.Flag) { given = given || flag.Changed })
	return given
}

// clearReplaced removes the keys that cannot stand beside those that were given.
func (f scheduleFlags) clearReplaced(r *client.ScheduleRequest, hasPrompt bool) {
	if slices.ContainsFunc(timingFlags, f.Changed) {
		r.Cron, r.Every, r.At = "", "", ""
	}
	if flow := f.Lookup("flow").Value.String(); flow != "" && r.Flow == "" {
		r.Agent, r.Prompt, r.Project, r.Session = "", "", "", ""
	} else if hasPrompt || flow != "" && flowName(flow) != flowName(r.Flow) {
		r.Flow, r.Input = "", nil
	}
}

// flowName leaves out the version.
func flowName(reference string) string {
	name, _, _ := strings.Cut(reference, "@")
	return name
}

// apply copies the flags that were given, and any words of a prompt, into a request.
func (f scheduleFlags) apply(r *client.ScheduleRequest, words []string) (err error) {
	for name, field := range map[string]*string{
		"cron": &r.Cron, "every": &r.Every, "at": &r.At, "zone": &r.Zone, "agent": &r.Agent, "flow": &r.Flow, "to": &r.To, "project": &r.Project,
		"missed": &r.Missed, "grace": &r.Grace, "overlap": &r.Overlap, "session": &r.Session, "idle-timeout": &r.IdleTimeout,
	} {
		if f.Changed(name) {
			*field = f.Lookup(name).Value.String()
		}
	}
	if f.Changed("may-schedule") {
		r.MaySchedule, _ = f.GetBool("may-schedule") // The flag has that type.
	}
	if f.Changed("only-if") {
		if r.OnlyIf, err = config.SplitCommand(f.Lookup("only-if").Value.String()); err != nil {
			return usagef("--only-if %v", err)
		}
	}
	inputs, err := parseInputs(f.Lookup("input").Value.(pflag.SliceValue).GetSlice())
	if err != nil {
		return err
	}
	merged := map[string]string{}
	maps.Copy(merged, r.Input)
	maps.Copy(merged, inputs)
	if r.Input = merged; len(words) > 0 {
		r.Prompt, err = readText(words)
	}
	return err
}
