package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"errand/internal/client"
	"errand/internal/client/tui"
	"errand/internal/client/tui/reconnect"
	"errand/internal/core/trace"
	"errand/internal/engine/runner"
)

func chatCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "chat", Short: "Talk with agents, answer their questions and follow runs, in the terminal", Args: cobra.NoArgs,
		Example: "  errand chat --agent coder\n  errand chat --url https://errand.example.com --token-file ~/.errand-token",
	}
	c := &chatSession{invocation: in}
	command.Flags().StringVar(&c.agent, "agent", "", "the `NAME` of the agent that answers")
	command.Flags().StringVar(&c.conversation, "conversation", "", "the `NAME` of a conversation to reopen or begin, or a chat's CHANNEL/CHAT (default: a new one)")
	command.Flags().StringVar(&c.project, "project", "", projectFlagHelp)
	address := command.Flags().String("url", "", "the `URL` of a server elsewhere, whose token is in "+tokenEnvVar)
	tokenFile := command.Flags().String("token-file", "", "with --url, a `FILE` that holds the token")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *address == "" && *tokenFile == "" {
			return in.withConnection(c.runLocal)(command, args)
		}
		return in.action(func(ctx context.Context, _ []string) error {
			return c.runRemote(ctx, cmp.Or(*address, in.remoteURL()), *tokenFile)
		})(command, args)
	}
	return command
}

// A chatSession is one run of `errand chat`.
type chatSession struct {
	*invocation
	agent, project, conversation string
}

func (c *chatSession) runLocal(ctx context.Context, server *connection, _ []string) error {
	return c.start(ctx, server.Client, server.redial(c.invocation))
}

func (c *chatSession) runRemote(ctx context.Context, address, tokenFile string) error {
	if err := checkServerURL(address); err != nil {
		return err
	}
	token, err := readToken(tokenFile)
	if err != nil {
		return usageError{err}
	}
	return c.start(ctx, client.New(address, token), func(context.Context) (*client.Client, error) { return client.New(address, token), nil })
}

// start checks the server, the conversation's name and the agent, and then starts the chat. The checks come
// first because errors cannot be printed after the terminal UI has taken the screen.
func (c *chatSession) start(ctx context.Context, api *client.Client, dial reconnect.DialFunc) (err error) {
	c.conversation = cmp.Or(c.conversation, tui.NewConversationName())
	conn := reconnect.New(api, dial)
	defer conn.Close()
	if c.agent == "" && c.project == "" {
		_, err = api.Conversation(ctx, c.conversation)
	} else {
		_, err = api.PostMessage(ctx, c.conversation, client.Message{Text: "/agent", Agent: c.agent, Project: c.project})
	}
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGQUIT)
	defer stop()
	if c.json || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return c.runLineMode(ctx, conn)
	}
	return c.runFullScreen(ctx, conn)
}

func (c *chatSession) runFullScreen(ctx context.Context, conn *reconnect.Conn) error {
	resume := c.progress.pause()
	result, err := tui.Run(ctx, tui.Options{Conn: conn, Conversation: c.conversation, Input: os.Stdin, Output: os.Stdout, Env: os.Environ()})
	resume()
	for _, r := range result.Unfinished {
		fmt.Fprintf(c.progress, "Run %s is unfinished, and goes on under `errand serve`.\n", r.ID)
	}
	for _, text := range result.Unsent {
		fmt.Fprintf(c.progress, "The server may not have this message:\n%s\n", text)
	}
	if result.Conversation != "" {
		fmt.Fprintf(c.progress, "To come back, add --conversation %q\n", result.Conversation)
	}
	return err
}

// runLineMode sends each input line as a message. It reads the next line when the earlier runs have ended or
// are asking a question.
func (c *chatSession) runLineMode(ctx context.Context, conn *reconnect.Conn) error {
	conn.OnChange = func(disconnected bool) {
		if disconnected {
			fmt.Fprintln(c.progress, "The server has gone away. Waiting for it to come back…")
		}
	}
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, runner.MaxPrompt+len("\r\n"))
	var failures []error
	err := tui.RunLines(ctx, conn, c.conversation, input, tui.Printer{
		Reply: func(reply string) {
			failures = append(failures, c.printResult(client.Outcome{Reply: reply}, func() { fmt.Fprintln(c.out, reply) }))
		},
		Question: func(q trace.Event) {
			hint := "/allow or /deny"
			if q.Kind == "ask" {
				hint = "/answer TEXT"
			}
			fmt.Fprintf(c.progress, "? %s\n  Waiting for %s, or `errand answer %s`\n", indent(questionText(q.Text, q.Input, q.Choices), "    "), hint, q.ID)
		},
		Settled: func(r client.Run) {
			failures = append(failures, (&follower{invocation: c.invocation, run: r}).report())
		},
	})
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return usagef("a line is over the limit of %d KiB; put the text in a file that the agent can read", runner.MaxPrompt>>10)
	case errors.Is(err, context.Canceled):
		return errors.New("stopped; any unfinished run goes on under `errand serve`")
	}
	return cmp.Or(err, cmp.Or(failures...))
}
