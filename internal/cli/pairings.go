package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"errand/internal/client"
)

func pairCommand(in *invocation) *cobra.Command {
	return commandGroup("pair", "Let strangers use a bot, or stop them", &cobra.Command{
		Use: "list", Short: "List who is paired, or waits to be", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			return printAll(in, c.Pairings(ctx), "Nobody is paired, or waits to be.", []string{"WHO", "STATUS", "CODE", "WHEN", "PERSON"}, func(p client.Pairing) []string {
				when := "until " + formatLocalTime(p.Expires)
				if p.Code == "" {
					when = fmt.Sprintf("since %s, by %s", formatLocalTime(p.Approved), p.ApprovedBy)
				}
				return []string{shorten(p.Channel+"/"+p.Sender, 120), p.Status, p.Code, when, p.Person}
			})
		}),
	}, approveCommand(in), &cobra.Command{
		Use: "revoke CHANNEL/SENDER", Short: "End a person's pairing, and stop their runs", Args: cobra.ExactArgs(1),
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			channel, sender, _ := strings.Cut(args[0], "/")
			if channel == "" || sender == "" {
				return usagef("%q is not CHANNEL/SENDER; `errand pair list` shows them", args[0])
			}
			if err := c.Revoke(ctx, channel, sender); err != nil {
				return err
			}
			return in.printDone("%s may no longer use the bot.", args[0])
		}),
	})
}

func approveCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "approve CODE", Short: "Let in the person who was given a code", Args: cobra.ExactArgs(1)}
	as := command.Flags().String("as", "", "give the sender's id to the new or stored person with this `NAME`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		p, err := c.Approve(ctx, client.ApproveRequest{Code: args[0], As: *as})
		if err != nil {
			return err
		}
		return in.printResult(p, func() {
			fmt.Fprintf(in.out, "%s/%s may now use the bot%s.\n", p.Channel, p.Sender, withPrefix(", as ", p.Person))
		})
	})
	return command
}

func bindCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "bind [CHANNEL --sender ID|--chat ID]", Short: "Say who answers a sender or a chat, or list the bindings", Args: cobra.MaximumNArgs(1),
		Example: "  errand bind work --sender zhangsan --agent coder --session fixed\n  errand bind work --chat wr42 --flow triage\n  errand bind work --chat wr42 --remove",
	}
	var b client.Binding
	flags := command.Flags()
	sender := flags.String("sender", "", "bind the person with this `ID`, wherever they write")
	chat := flags.String("chat", "", "bind the chat with this `ID`, whoever writes")
	flags.StringVar(&b.Agent, "agent", "", "the agent's `NAME`")
	flags.StringVar(&b.Flow, "flow", "", "a published flow's `NAME`")
	flags.StringVar(&b.Session, "session", "thread", "`WHICH` messages share a session: those of a thread, of a chat, or all (fixed)")
	remove := flags.Bool("remove", false, "remove the binding")
	command.MarkFlagsMutuallyExclusive("sender", "chat")
	command.MarkFlagsMutuallyExclusive("agent", "flow", "remove")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
		b.Scope, b.ID = "sender", *sender
		if *chat != "" {
			b.Scope, b.ID = "chat", *chat
		}
		switch target := b.Agent + b.Flow; {
		case len(args) == 0 && b.ID+target == "" && !*remove:
			return printAll(in, c.Bindings(ctx), "No bindings.", []string{"CHANNEL", "WHO", "ANSWERED BY", "SESSION"}, func(b client.Binding) []string {
				return []string{b.Channel, b.Scope + " " + shorten(b.ID, 120), formatTarget(b.Agent, b.Flow), b.Session}
			})
		case len(args) == 0 || b.ID == "" || target == "" && !*remove:
			return usagef("give a channel, one of --sender and --chat, and one of --agent, --flow and --remove")
		}
		b.Channel = args[0]
		if *remove {
			if err = c.Unbind(ctx, b); err != nil {
				return err
			}
			return in.printDone("The %s %s is no longer bound.", b.Scope, b.ID)
		}
		if b, err = c.Bind(ctx, b); err != nil {
			return err
		}
		return in.printResult(b, func() {
			fmt.Fprintf(in.out, "On %s, the %s %s is answered by %s.\n", b.Channel, b.Scope, b.ID, formatTarget(b.Agent, b.Flow))
		})
	})
	return command
}

func formatTarget(agent, flow string) string {
	return cmp.Or(withPrefix("flow ", flow), "agent "+agent)
}
