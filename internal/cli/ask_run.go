package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/engine/runner"
)

func askCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "ask TEXT", Short: "Put one prompt to an agent, and stream its answer", Args: cobra.MinimumNArgs(1),
		Example: "  errand ask --agent coder 'What does main.go do?'\n  git diff | errand ask 'Review this:' -",
	}
	var request client.RunRequest
	command.Flags().StringVar(&request.Agent, "agent", "", "the agent's `NAME` (default: the only one besides echo)")
	command.Flags().StringVar(&request.Conversation, "conversation", "", "a `NAME` under which the agent remembers earlier prompts, or a chat's CHANNEL/CHAT")
	command.Flags().StringVar(&request.Project, "project", "", projectFlagHelp)
	paths := command.Flags().StringArray("file", nil, "attach the file at `PATH`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
		if request.Prompt, err = readText(args); err != nil {
			return err
		}
		if request.Files, err = c.upload(ctx, *paths); err != nil {
			return err
		}
		return in.followStarted(ctx, c, func() (client.Run, error) { return c.Start(ctx, request) })
	})
	return command
}

func runCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "run FILE|NAME[@VERSION]", Short: "Run a flow: a draft as a test, or a published one", Args: cobra.ExactArgs(1),
		Example: "  errand run flows/review.yaml --input branch=fix-login\n  errand run review@2 --input branch=fix-login --detach",
	}
	pairs := command.Flags().StringArray("input", nil, "one `KEY=VALUE` of the flow's input, converted by its schema")
	paths := command.Flags().StringArray("file", nil, "give the flow the file at `PATH`")
	detach := command.Flags().Bool("detach", false, "print the run's id, and leave the run to errand serve")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		fields, err := parseInputs(*pairs)
		if err != nil {
			return err
		}
		request := client.RunRequest{Flow: args[0], Fields: fields}
		if request.Files, err = c.upload(ctx, *paths); err != nil {
			return err
		}
		if isFilePath(args[0]) {
			draft, err := readDraft(c, args[0])
			if err != nil {
				return err
			}
			request.Flow, request.Draft = "", &draft
		}
		if !*detach {
			return c.addRunHint(request.Flow, in.followStarted(ctx, c, func() (client.Run, error) { return c.Start(ctx, request) }))
		}
		if !c.serving {
			return errors.New("--detach needs a server to leave the run to; start `errand serve` first")
		}
		started, err := c.Start(ctx, request)
		if err != nil {
			return c.addRunHint(request.Flow, err)
		}
		return in.printResult(started, func() { fmt.Fprintln(in.out, started.ID) })
	})
	return command
}

// readText joins arguments with spaces. If the last argument is "-", standard input takes its place.
func readText(args []string) (string, error) {
	last := len(args) - 1
	if last < 0 || args[last] != "-" {
		return strings.Join(args, " "), nil
	}
	piped, err := io.ReadAll(io.LimitReader(os.Stdin, runner.MaxPrompt+1))
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	}
	return strings.TrimPrefix(strings.Join(args[:last], " ")+"\n\n"+string(piped), "\n\n"), nil
}

// parseInputs parses the KEY=VALUE pairs of --input.
func parseInputs(pairs []string) (map[string]string, error) {
	fields := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if _, duplicate := fields[key]; !found || key == "" || duplicate {
			return nil, usagef("--input %q: give each key once, as KEY=VALUE", pair)
		}
		fields[key] = value
	}
	return fields, nil
}

// addRunHint adds a next step to the server's refusal to run a flow. The server cannot add it, because it is
// specific to the command line.
func (c *connection) addRunHint(name string, err error) error {
	switch problem, isProblem := errors.AsType[*client.Problem](err); {
	case !isProblem:
	case problem.Status == http.StatusNotFound:
		if _, statErr := os.Stat(c.draftPath(name)); statErr == nil {
			return fmt.Errorf("%w\nTo try the draft: errand run %s", err, c.draftPath(name))
		}
	case strings.Contains(problem.Detail, " is missing"):
		return fmt.Errorf("%w\nGive each input as --input KEY=VALUE", err)
	}
	return err
}

// followStarted calls start, follows the new run to its end, and prints the result.
func (in *invocation) followStarted(ctx context.Context, c *connection, start func() (client.Run, error)) error {
	in.catchInterrupts()
	started, err := start()
	if err != nil {
		return err
	}
	if started.Flow != "" {
		fmt.Fprintf(in.progress, "Run %s of %s\n", started.ID, runTarget(started))
	}
	f := &follower{invocation: in, api: c, run: started}
	if err := f.follow(ctx); err != nil {
		return err
	}
	in.warnUndelivered(ctx, c, started.ID)
	if count := len(f.run.Kept); count > 0 {
		fmt.Fprintf(in.progress, "It has kept %d file(s). To get them: errand files %s --save .\n", count, started.ID)
	}
	return f.report()
}

// warnUndelivered prints a notice if a run has messages that wait for `errand serve` to send them.
func (in *invocation) warnUndelivered(ctx context.Context, c *connection, id string) {
	if c.serving {
		return
	}
	for d, err := range c.Deliveries(ctx, id) {
		if err == nil && d.Status == "due" {
			fmt.Fprintf(in.progress, "A message to %s is stored, and will be sent by `errand serve`.\n", d.To)
			return
		}
	}
}
