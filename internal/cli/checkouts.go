package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"mvdan.cc/sh/v3/syntax"

	"errand/internal/client"
)

const (
	stepFlagHelp    = "only this step's `PATH`, such as each[2] for one pass"
	projectFlagHelp = "the `NAME` of the project to work on, or none"
)

func diffCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "diff RUN", Short: "Print what a run has changed in its checkout", Args: cobra.ExactArgs(1),
		Example: "  errand diff 01hx3k9r2m7c4t8w | git apply",
	}
	step := command.Flags().String("step", "", stepFlagHelp)
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		patch, err := c.Diff(ctx, args[0], *step)
		if err != nil {
			return err
		}
		return in.printResult(struct {
			Patch string `json:"patch"`
		}{patch}, func() {
			// A terminal must not get a file's control characters, and git apply needs every byte.
			var out io.Writer = os.Stdout
			if term.IsTerminal(int(os.Stdout.Fd())) {
				out = in.out
			}
			if fmt.Fprint(out, patch); patch == "" {
				fmt.Fprintf(in.progress, "Run %s has changed no file in a checkout.\n", args[0])
			}
		})
	})
	return command
}

func openCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "open RUN", Short: "Say how to go on with a run's work at this machine", Args: cobra.ExactArgs(1)}
	step := command.Flags().String("step", "", stepFlagHelp)
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		opened, err := c.OpenCheckout(ctx, args[0], *step)
		if err != nil {
			return err
		}
		return in.printResult(opened, func() {
			fmt.Fprintf(in.out, "Folder: %s\nBranch: %s\n", opened.Dir, opened.Branch)
			if opened.Conversation != "" {
				fmt.Fprintf(in.out, "\nTo go on in this terminal:\n  %s\n", shellLine("errand", "chat", "--conversation", opened.Conversation))
			}
			if len(opened.Resume) > 0 {
				line := shellLine(opened.Resume...)
				if opened.Resume[0] != "errand" {
					line = shellLine("cd", opened.Dir) + " && " + line
				}
				fmt.Fprintf(in.out, "\nTo go on in the agent's own terminal:\n  %s\n", line)
			}
		})
	})
	return command
}

func shellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // it fails only for a NUL
	}
	return strings.Join(quoted, " ")
}

func checkoutsCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "checkouts", Short: "List the checkouts of projects", Args: cobra.NoArgs}
	prune := command.Flags().Bool("prune", false, "remove the folders of idle checkouts; their work comes back with the next message")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		if *prune {
			pruned, err := c.PruneCheckouts(ctx)
			if err != nil {
				return err
			}
			return in.printResult(pruned, func() {
				fmt.Fprintf(in.out, "Folders removed: %d. Their work is kept. A folder stays if it is in use, or has work that only it can hold.\n", pruned.Removed)
			})
		}
		header := []string{"PROJECT", "BRANCH", "FOR", "USED", "LAST RUN", "WORK", "FOLDER"}
		return printAll(in, c.Checkouts(ctx), "No checkouts. A conversation gets one when it has a project.", header, func(c client.Checkout) []string {
			work := "-"
			if c.Unpushed {
				work = "not pushed"
			}
			return []string{c.Project, c.Branch, shorten(c.Person, 40), formatLocalTime(c.Used), c.LastRun, work, cmp.Or(c.Dir, "-")}
		})
	})
	return command
}
