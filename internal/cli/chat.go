package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"errand/internal/client"
	"errand/internal/client/tui"
	"errand/internal/client/tui/link"
	"errand/internal/core/trace"
	"errand/internal/engine/runner"
)

const (
	tokenVariable = "ERRAND_TOKEN"
	maxTokenFile  = 4096
)

func chatCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "chat", Short: "Talk with agents, answer their questions and follow runs, in the terminal", Args: cobra.NoArgs,
		Example: "  errand chat --agent coder\n  errand chat --url https://errand.example.com --token-file ~/.errand-token",
	}
	c := &chatting{invocation: in}
	command.Flags().StringVar(&c.agent, "agent", "", "the `NAME` of the agent that answers")
	command.Flags().StringVar(&c.conversation, "conversation", "", "the `NAME` of a conversation to reopen or begin (default: a new one)")
	address := command.Flags().String("url", "", "the `URL` of a server elsewhere, whose token is in "+tokenVariable)
	tokenFile := command.Flags().String("token-file", "", "with --url, a `FILE` that holds the token")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *address == "" && *tokenFile == "" {
			return in.connected(c.local)(command, args)
		}
		return in.do(func(ctx context.Context, _ []string) error { return c.remote(ctx, *address, *tokenFile) })(command, args)
	}
	return command
}

// A chatSession is one run of `errand chat`.
type chatting struct {
	*invocation
	agent, conversation string
}

// runLocal chats through the server that owns the data directory. If `errand serve` stops, runLocal waits for
// it to restart. If another command's embedded server stops, runLocal starts its own.
func (c *chatting) local(ctx context.Context, server *connection, _ []string) error {
	return c.chat(ctx, server.Client, func(ctx context.Context) (*client.Client, error) {
		switch {
		case server.own != nil, server.join(ctx):
		case server.servesHere:
			return nil, errors.New("no server answers")
		default:
			if err := server.dial(ctx, c.invocation); err != nil {
				return nil, err
			}
		}
		return server.Client, nil
	})
}

func (c *chatting) remote(ctx context.Context, address, tokenFile string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(address, "?#") {
		return usagef("--url takes a server's address and nothing else, such as https://errand.example.com")
	}
	token, err := readToken(tokenFile)
	if err != nil {
		return usageError{err}
	}
	return c.chat(ctx, client.New(address, token), func(context.Context) (*client.Client, error) { return client.New(address, token), nil })
}

func readToken(name string) (string, error) {
	token := os.Getenv(tokenVariable)
	if name != "" {
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(file, maxTokenFile+1))
		if err != nil {
			return "", err
		}
		token = string(content)
	}
	if token = strings.TrimSpace(token); token == "" || len(token) > maxTokenFile || strings.ContainsAny(token, "\r\n") {
		return "", fmt.Errorf("--url needs the server's token, on one line, in %s or in the file given to --token-file", tokenVariable)
	}
	return token, nil
}

// run checks the server, the conversation's name and the agent, and then starts the chat. The checks come
// first because errors cannot be printed after the terminal UI has taken the screen.
func (c *chatting) chat(ctx context.Context, api *client.Client, dial link.Dial) (err error) {
	c.conversation = cmp.Or(c.conversation, tui.NewName())
	l := link.New(api, dial)
	defer l.Close()
	if c.agent == "" {
		_, err = api.Conversation(ctx, c.conversation)
	} else {
		_, err = api.Say(ctx, c.conversation, client.Message{Text: "/agent", Agent: c.agent})
	}
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGQUIT)
	defer stop()
	if c.json || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return c.byLines(ctx, l)
	}
	return c.onScreen(ctx, l)
}

func (c *chatting) onScreen(ctx context.Context, l *link.Link) error {
	release := c.progress.hold()
	parting, err := tui.Run(ctx, tui.Options{Link: l, Conversation: c.conversation, Input: os.Stdin, Output: os.Stdout, Env: os.Environ()})
	release()
	for _, r := range parting.Unfinished {
		fmt.Fprintf(c.progress, "Run %s is unfinished, and goes on under `errand serve`.\n", r.ID)
	}
	for _, text := range parting.Unsent {
		fmt.Fprintf(c.progress, "The server may not have this message:\n%s\n", text)
	}
	if parting.Conversation != "" {
		fmt.Fprintf(c.progress, "To come back, add --conversation %q\n", parting.Conversation)
	}
	return err
}

// runLineMode sends each input line as a message. It reads the next line when the earlier runs have ended or
// are asking a question.
func (c *chatting) byLines(ctx context.Context, l *link.Link) error {
	l.OnChange = func(away bool) {
		if away {
			fmt.Fprintln(c.progress, "The server has gone away. Waiting for it to come back…")
		}
	}
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(nil, runner.MaxPrompt+len("\r\n"))
	var failures []error
	err := tui.Lines(ctx, l, c.conversation, input, tui.Printer{
		Reply: func(reply string) {
			failures = append(failures, c.result(client.Outcome{Reply: reply}, func() { fmt.Fprintln(c.out, reply) }))
		},
		Question: func(q trace.Event) {
			how := "/allow or /deny"
			if q.Kind == "ask" {
				how = "/answer TEXT"
			}
			fmt.Fprintf(c.progress, "? %s\n  Waiting for %s, or `errand answer %s`\n", indent(questionText(q.Text, q.Input), "    "), how, q.ID)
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
