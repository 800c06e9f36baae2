package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
)

func questionsCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "questions", Short: "List what waits for a person", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			open, err := client.Collect(c.Questions(ctx))
			if err != nil {
				return err
			}
			return in.printResult(client.Page[client.Question]{Items: open}, func() {
				if len(open) == 0 {
					fmt.Fprintln(in.progress, "Nothing waits for an answer.")
				}
				for _, q := range open {
					fmt.Fprintf(in.out, "%s  %s in step %s, until %s\n  %s\n", q.ID, q.Kind, q.Step, formatLocalTime(q.Expires), indent(questionText(q.Text, q.Detail, q.Choices), "  "))
					if q.For != "" { // A question of an earlier release does not say.
						fmt.Fprintf(in.out, "  For %s%s, who asked: %s\n", shorten(q.For, 120), withPrefix(" on ", q.Project), shorten(q.Prompt, 200))
					}
					if q.Schema != nil && q.Choices == nil {
						fmt.Fprintf(in.out, "  The answer must fit: %s\n", q.Schema)
					}
				}
			})
		}),
	}
}

func answerCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "answer ID allow|deny|TEXT", Short: "Answer a question", Args: cobra.MinimumNArgs(2),
		Long: "Answer a question. A tool permission also takes allow_run, which allows similar requests for the rest of the run. " +
			"Words after deny are the reason, which the agent is told. A choice is picked by its number or label. " +
			"The answer /deny declines an agent's question.",
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			q, err := c.Question(ctx, args[0])
			if err != nil {
				return err
			}
			return in.updateRun(ctx, c, q.Run, func() (err error) {
				q, err = sendAnswer(ctx, c.Client, q.ID, q.Kind, strings.Join(args[1:], " "))
				return err
			}, func(r client.Run) error {
				return in.printResult(q, func() { fmt.Fprintf(in.out, "Question %s is %s. Run %s is now %s.\n", q.ID, q.Status, r.ID, r.Status) })
			})
		}),
	}
}
