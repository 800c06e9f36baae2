package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/client/acp"
	"errand/internal/client/tui"
	"errand/internal/client/tui/reconnect"
)

func acpCommand(in *invocation) *cobra.Command {
	options := acp.Options{Input: os.Stdin, Output: os.Stdout, Version: app.Version(), NewName: tui.NewConversationName}
	command := &cobra.Command{
		Use: "acp", Short: "Be an editor's agent, over the Agent Client Protocol on standard input and output", Args: cobra.NoArgs,
		RunE: in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
			options.Conn = reconnect.New(c.Client, c.redial(in))
			defer options.Conn.Close()
			return acp.Serve(ctx, options)
		}),
	}
	command.Flags().StringVar(&options.Agent, "agent", "", "the `NAME` of the agent that answers in a new conversation")
	command.Flags().StringVar(&options.Project, "project", "", projectFlagHelp)
	return command
}
