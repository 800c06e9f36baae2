package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
)

const (
	agentHelp = "the agent's `NAME` (default: the only working one besides echo)"
	fromHelp  = "the `PATH` of a file, folder or zip with a procedure to follow and quote"
)

func draftCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "draft [GOAL]", Short: "Have an agent write flows/NAME.yaml from a goal or a document",
		Example: "  errand flow draft 'Summarise the commits of a week, and ask before sending that'\n  errand flow draft --from skills/triage --name triage",
	}
	var request client.DraftRequest
	command.Flags().String("from", "", fromHelp)
	command.Flags().StringVar(&request.Agent, "agent", "", agentHelp)
	command.Flags().StringVar(&request.Name, "name", "", "the flow's `NAME` (default: a free one of the agent's choice)")
	command.Flags().BoolVar(&request.Replace, "replace", false, "write over the draft of that name")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
		if request.Goal, err = readText(args); err != nil {
			return err
		}
		p, err := in.runProposal(ctx, c, command, func(doc *client.Document) (client.Run, error) {
			request.Document = doc
			return c.StartDraft(ctx, request)
		})
		if err == nil {
			err = p.apply(ctx, c)
		}
		if err != nil {
			return err
		}
		return in.printResult(p, func() {
			fmt.Fprintf(in.out, "Wrote %s.\n", p.Path)
			in.printProposal(p.Proposal)
			fmt.Fprintf(in.progress, "\nNothing has been run or published. Read it, and then try it: errand run %s\n", p.Path)
		})
	})
	return command
}

func reviseCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "revise NAME REQUEST", Short: "Ask an agent about a draft, or for a change to it", Args: cobra.MinimumNArgs(2),
		Example: "  errand flow revise weekly 'Who is asked before it is sent?'\n  errand flow revise weekly 'Leave out merge commits'",
	}
	var request client.ReviseRequest
	command.Flags().String("from", "", fromHelp)
	command.Flags().StringVar(&request.Agent, "agent", "", agentHelp)
	command.Flags().StringVar(&request.Conversation, "conversation", "default", "a `NAME` under which the agent remembers earlier requests about this draft")
	applyNow := command.Flags().Bool("apply", false, "write the change without asking")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		name, err := c.draftName(args[0])
		if err != nil {
			return err
		}
		if request.Request, err = readText(args[1:]); err != nil {
			return err
		}
		p, err := in.runProposal(ctx, c, command, func(doc *client.Document) (client.Run, error) {
			request.Document = doc
			return c.StartRevision(ctx, name, request)
		})
		if err != nil {
			return err
		}
		if !in.json {
			in.printProposal(p.Proposal)
		}
		switch {
		case p.Source == "":
		case *applyNow || !in.json && in.confirm(ctx, "Apply this change?"):
			if err := p.apply(ctx, c); err != nil {
				return err
			}
			fmt.Fprintf(in.progress, "\nChanged %s.\n", p.Path)
		default:
			fmt.Fprintf(in.progress, "\nNothing has been changed. To apply this: errand flow apply %s\n", p.Run)
		}
		return in.printResult(p, func() {})
	})
	return command
}

func applyCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "apply RUN", Short: "Write what a run has proposed, unless the file has changed since", Args: cobra.ExactArgs(1),
		RunE: interruptible(in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			p, err := c.loadProposal(ctx, args[0])
			if err == nil {
				err = p.apply(ctx, c)
			}
			if err != nil {
				return err
			}
			return in.printResult(p, func() { fmt.Fprintf(in.out, "Wrote %s.\n", p.Path) })
		})),
	}
}

// A proposal adds the run, the file's path and the outcome to a client.Proposal.
type proposal struct {
	Run     string `json:"run"`
	Path    string `json:"path"`
	Applied bool   `json:"applied"`
	client.Proposal
}

func (c *connection) loadProposal(ctx context.Context, id string) (*proposal, error) {
	proposed, err := c.Proposal(ctx, id)
	return &proposal{Run: id, Path: relativePath(c.draftPath(proposed.Name)), Proposal: proposed}, err
}

func (p *proposal) apply(ctx context.Context, c *connection) error {
	if p.Source == "" {
		return fmt.Errorf("run %s answered a question, and proposed no change", p.Run)
	}
	// Saving is skipped if the proposal was already applied.
	if file, err := c.DraftFile(ctx, p.Name); err != nil || file.Source != p.Source {
		if _, err := c.SaveDraft(ctx, p.Name, client.SaveRequest{Source: p.Source, Revision: p.Revision}); err != nil {
			return fmt.Errorf("%w\nNothing was written. `errand show %s` has the proposal", err, p.Run)
		}
	}
	p.Applied = true
	return nil
}

// runProposal starts a drafting run with the document named by --from, follows the run, and returns its
// proposal.
func (in *invocation) runProposal(ctx context.Context, c *connection, command *cobra.Command, start func(*client.Document) (client.Run, error)) (*proposal, error) {
	var doc *client.Document
	if from := command.Flag("from"); from.Changed {
		local, err := in.readDocument(from.Value.String())
		if err != nil {
			return nil, err
		}
		doc = &client.Document{Files: local.Files, LeftOut: local.LeftOut}
	}
	started, err := start(doc)
	if err != nil {
		return nil, err
	}
	in.catchInterrupts()
	fmt.Fprintf(in.progress, "Run %s of %s\n", started.ID, runTarget(started))
	f := &follower{invocation: in, api: c, run: started, hideText: true}
	if err := f.follow(ctx); err != nil {
		return nil, err
	}
	if f.run.Status != "succeeded" {
		return nil, f.report()
	}
	return c.loadProposal(ctx, started.ID)
}

// confirm asks a yes-or-no question on the terminal. Without a terminal, the answer is no.
func (in *invocation) confirm(ctx context.Context, question string) bool {
	keys := openKeyboard()
	if keys == nil {
		return false
	}
	keys.startRead()
	fmt.Fprintf(in.progress, "\n%s [y]es or [n]o> ", question)
	select {
	case line := <-keys.line():
		in.progress.markLineEnded()
		decision, _ := parseDecision(line)
		return decision == "allow"
	case <-in.interrupts:
	case <-ctx.Done():
	}
	return false
}

// draftName returns a draft's name. The argument is that name, or the path of a draft in the workspace.
func (c *connection) draftName(arg string) (string, error) {
	if !isFilePath(arg) {
		return arg, nil
	}
	name := strings.TrimSuffix(filepath.Base(arg), ".yaml")
	given, err := os.Stat(arg)
	inWorkspace, statErr := os.Stat(c.draftPath(name))
	if errors.Join(err, statErr) != nil || !os.SameFile(given, inWorkspace) {
		return "", usageError{cmp.Or(err, fmt.Errorf("only a draft in the workspace can be revised; move %s to %s", arg, relativePath(c.draftPath("NAME"))))}
	}
	return name, nil
}

// relativePath shortens a path that is inside the working directory.
func relativePath(path string) string {
	cwd, _ := os.Getwd()
	if relative, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func (in *invocation) printProposal(p client.Proposal) {
	if reply := cmp.Or(p.Answer, p.Summary); reply != "" {
		fmt.Fprintln(in.out, reply)
	}
	fmt.Fprint(in.out, withPrefix("\n", p.Diff))
	if p.Grounding != nil {
		in.printGrounding(*p.Grounding)
	}
	if len(p.Warnings) > 0 {
		fmt.Fprintln(in.out, "\nTake a close look:")
	}
	for _, warning := range p.Warnings {
		fmt.Fprintln(in.out, "  !", indent(warning.Message, "      "))
	}
}
