package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/core/trace"
)

func runsCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List runs, newest first", Args: cobra.NoArgs}
	search := command.Flags().String("search", "", "only runs that have these `WORDS`, as in their prompt or answer")
	status := command.Flags().String("status", "", "only runs with this `STATUS`, such as waiting or interrupted")
	limit := command.Flags().Int("limit", 20, "how many, up to 500")
	cursor := command.Flags().String("before", "", "only runs older than this `RUN`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		page, err := c.SearchRuns(ctx, *search, *status, *cursor, *limit)
		if err != nil {
			return err
		}
		if page.Indexing {
			fmt.Fprintln(in.progress, "Older runs are still being indexed, so some may be missing. `errand serve` does that in the background.")
		}
		return in.printResult(page, func() {
			printRows(in, page.Page, "No runs.", []string{"RUN", "STATUS", "RECEIVED", "FOR", "FROM", "WHAT"}, func(r client.Run) []string {
				text := cmp.Or(formatPassage(r.Passage), shorten(r.Prompt, 50))
				return []string{r.ID, r.Status, formatLocalTime(r.Created), shorten(r.Person, 40), runSource(r), runTarget(r) + withPrefix(": ", text)}
			})
		})
	})
	return command
}

// formatPassage puts the matches between « and ».
func formatPassage(passage client.Passage) (text string) {
	for _, part := range passage.Parts {
		if part.IsMatch {
			part.Text = "«" + part.Text + "»"
		}
		text += part.Text
	}
	return shorten(text, 80)
}

func runSource(r client.Run) string {
	if r.Schedule != "" {
		return "schedule " + r.Schedule
	}
	if r.Chat != "" {
		return shorten(r.Chat, 40)
	}
	return r.Source
}

func runTarget(r client.Run) string {
	switch {
	case r.Flow == "":
		return cmp.Or(r.Agent, r.Project)
	case r.Version == 0:
		return r.Flow + " (draft)"
	}
	return fmt.Sprintf("%s@%d", r.Flow, r.Version)
}

// runDetails is a run with its steps, deliveries and events.
type runDetails struct {
	client.Run
	Steps      []client.Step     `json:"steps"`
	Deliveries []client.Delivery `json:"deliveries"`
	Events     []trace.Event     `json:"events"`
}

func showCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "show RUN", Short: "Show a run's timeline, from receipt to the platform's receipt", Args: cobra.ExactArgs(1),
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
			r := runDetails{Events: []trace.Event{}}
			if r.Run, err = c.Run(ctx, args[0]); err != nil {
				return err
			}
			timeline := newTimeline()
			for e, err := range c.Trace(ctx, r.ID) {
				if err != nil {
					return err
				}
				if in.json {
					r.Events = append(r.Events, e)
				} else {
					timeline.add(e)
				}
			}
			if r.Steps, err = client.Collect(c.Steps(ctx, r.ID)); err != nil {
				return err
			}
			if r.Deliveries, err = client.Collect(c.Deliveries(ctx, r.ID)); err != nil {
				return err
			}
			return in.printResult(r, func() { in.printRunDetails(r, timeline, c.embedded != nil) })
		}),
	}
}

func (in *invocation) printRunDetails(r runDetails, timeline *timeline, noServer bool) {
	fmt.Fprintf(in.out, "Run %s of %s: %s\nReceived %s, for %s\n", r.ID, runTarget(r.Run), r.Status, formatLocalTime(r.Created), shorten(r.Person, 120))
	if r.Flow == "" {
		fmt.Fprintf(in.out, "Prompt: %s\n\n", indent(r.Prompt, "  "))
	} else {
		fmt.Fprintf(in.out, "Input: %s\n\n", shorten(string(r.Input), 500))
	}

	outputs, stepStarts := map[string]string{}, map[string]time.Time{}
	for _, step := range r.Steps {
		outputs[step.Path] = shorten(client.OutputText(step.Output), 100)
	}
	result := client.OutputText(r.Output)
	for _, e := range timeline.entries {
		line := describeEvent(e.Event, stepStarts)
		switch {
		case e.Type == trace.Output:
			delete(outputs, e.Step)
			if line = e.describeOutput(result); line == "" {
				continue
			}
		case e.Type == trace.StepStarted:
			stepStarts[e.Step] = e.At
			if e.Kind == "set" || e.Kind == "send" || e.Kind == "end" {
				continue
			}
		case e.Type == trace.StepEnded && r.Flow == "":
			continue
		case e.Type == trace.StepEnded && e.Error == "":
			line += withPrefix(": ", outputs[e.Step])
		}
		if r.Flow != "" && e.Step != "" {
			line = e.Step + ": " + line
		}
		fmt.Fprintf(in.out, "%9s  %s\n", "+"+formatDuration(max(0, e.At.Sub(r.Created))), indent(line, "             "))
	}

	for _, d := range r.Deliveries {
		if d.Status == "due" {
			fmt.Fprintf(in.out, "\nA message to %s has yet to be delivered%s\n", d.To, withPrefix(": ", d.Error))
		}
	}
	switch {
	case result != "":
		fmt.Fprintf(in.out, "\n%s\n", result)
	case r.Status == "interrupted":
		fmt.Fprintf(in.progress, "\nCheck what was done, then: errand resolve %s --retry|--skip|--fail\n", r.ID)
	case r.Status == "waiting":
		fmt.Fprintln(in.progress, "\n`errand questions` shows what it waits for.")
	case !r.Settled() && noServer:
		fmt.Fprintln(in.progress, "\nNo server is running. `errand serve` takes this run up again.")
	}
}

func cancelCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "cancel RUN", Short: "Stop a run, and all the processes that it started", Args: cobra.ExactArgs(1)}
	var request client.CancelRequest
	command.Flags().BoolVar(&request.Force, "force", false, "also stop, or leave out, its finally steps")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		r, err := c.Cancel(ctx, args[0], request)
		for err == nil && c.embedded != nil && (r.Status == "running" || r.Status == "queued") {
			r, err = c.Cancel(ctx, args[0], request) // Keep the embedded server alive for the finally steps.
		}
		if err != nil {
			return err
		}
		return in.printResult(r, func() {
			if r.Settled() {
				fmt.Fprintf(in.out, "Run %s is %s.\n", r.ID, r.Status)
			} else {
				fmt.Fprintf(in.out, "Run %s is stopping, and ends after its finally steps.\n", r.ID)
			}
		})
	})
	return command
}

func resolveCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "resolve RUN --retry|--skip|--fail", Short: "Retry, skip or fail a step that a crash has interrupted", Args: cobra.ExactArgs(1)}
	var request client.ResolveRequest
	command.Flags().StringVar(&request.Step, "step", "", "the step's `PATH`, if several are interrupted")
	actions := map[string]*bool{
		"retry": command.Flags().Bool("retry", false, "run the step again"),
		"skip":  command.Flags().Bool("skip", false, "go on without it"),
		"fail":  command.Flags().Bool("fail", false, "count it as failed"),
	}
	command.MarkFlagsOneRequired("retry", "skip", "fail")
	command.MarkFlagsMutuallyExclusive("retry", "skip", "fail")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		for action, chosen := range actions {
			if *chosen {
				request.Action = action
			}
		}
		return in.updateRun(ctx, c, args[0], func() error {
			_, err := c.Resolve(ctx, args[0], request)
			return err
		}, func(r client.Run) error {
			return in.printResult(r, func() { fmt.Fprintf(in.out, "Run %s is now %s.\n", r.ID, r.Status) })
		})
	})
	return command
}

// updateRun applies a change to a run and reports the result. With an embedded server, nothing else would
// continue the run, so updateRun first follows the run until it ends or needs a person.
func (in *invocation) updateRun(ctx context.Context, c *connection, id string, change func() error, report func(client.Run) error) error {
	f := &follower{invocation: in, api: c, stopWhenWaiting: true}
	if c.embedded != nil {
		in.catchInterrupts()
		for event, err := range c.Trace(ctx, id) {
			if err == nil {
				f.lastSeq = event.Seq
			}
		}
	}
	err := change()
	if err == nil {
		f.run, err = c.Run(ctx, id)
	}
	if err == nil && c.embedded != nil {
		err = f.follow(ctx)
		in.warnUndelivered(ctx, c, id)
	}
	if err != nil {
		return err
	}
	return report(f.run)
}
