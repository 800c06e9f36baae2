package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/text/decode"
	"errand/internal/text/printable"
)

func triggerCommand(in *invocation) *cobra.Command {
	return commandGroup("trigger", "See and try what outside events start", &cobra.Command{
		Use: "list", Short: "List the triggers, with their last events", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			header := []string{"NAME", "FROM", "STARTS", "LAST"}
			return printAll(in, c.Triggers(ctx), "No triggers. They go under triggers in errand.yaml.", header, triggerRow)
		}),
	}, triggerHistoryCommand(in), triggerTestCommand(in))
}

func triggerRow(t client.Trigger) []string {
	last := "-"
	if t.Last != nil {
		last = formatLocalTime(t.Last.At) + " " + t.Last.Outcome
	}
	return []string{t.Name, cmp.Or(t.From, "POST /triggers/"+t.Name) + withPrefix(": ", strings.Join(t.Events, ", ")), t.Agent + t.Flow, last}
}

func triggerHistoryCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "history NAME", Short: "List a trigger's events, and what came of each", Args: cobra.ExactArgs(1)}
	limit := command.Flags().Int("limit", 20, "how many, up to 500")
	cursor := command.Flags().String("before", "", "the `CURSOR` that the page before gave")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		page, err := c.Firings(ctx, args[0], *cursor, *limit)
		if err != nil {
			return err
		}
		return printPage(in, page, "It has had no event yet.", []string{"WHEN", "EVENT", "OUTCOME", "RUN", "REASON"}, func(f client.Firing) []string {
			return []string{formatLocalTime(f.At), shorten(f.Event, 60), f.Outcome, cmp.Or(f.Run, "-"), shorten(f.Reason, 160)}
		})
	})
	return command
}

func triggerTestCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "test NAME FILE", Short: "Say what a trigger would do with a saved payload", Args: cobra.ExactArgs(2)}
	event := command.Flags().String("event", "", "the event's `NAME` (default: the trigger's first)")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		payload, err := readPayload(args[1])
		if err != nil {
			return err
		}
		plan, err := c.TestTrigger(ctx, args[0], client.TriggerTest{Event: *event, Payload: payload})
		if err != nil {
			return err
		}
		err = in.printResult(plan, func() { fmt.Fprintln(in.out, printable.Text(describePlan(plan))) })
		if err == nil && plan.Outcome == "failed" {
			return exitCodeError(exitFailed)
		}
		return err
	})
	return command
}

// readPayload reads a file, or standard input for "-".
func readPayload(name string) (string, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return "", usageError{err}
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, channel.MaxHookSize+1))
	if err != nil {
		return "", usageError{err}
	} else if len(data) > channel.MaxHookSize {
		return "", usagef("%s is over the limit of %d MiB", name, channel.MaxHookSize>>20)
	}
	text, err := decode.File(data)
	if err != nil {
		return "", usagef("%s: %v", name, err)
	}
	return text, nil
}

func describePlan(p client.TriggerPlan) string {
	how := "as " + p.Person + withPrefix(", reporting to ", p.To)
	switch {
	case p.Outcome == "skipped":
		return "It would not fire: " + p.Reason
	case p.Outcome != "started":
		return "It would fail: " + p.Reason
	case p.Flow != "":
		return fmt.Sprintf("It would run flow %s %s, with this input:\n%s", p.Flow, how, p.Input)
	}
	return fmt.Sprintf("It would ask %s %s:\n%s", p.Agent, how, p.Prompt)
}
