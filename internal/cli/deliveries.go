package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"errand/internal/client"
	"errand/internal/storage/blob"
)

func sendCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "send CHANNEL/CHAT TEXT", Short: "Send a message to a chat, and wait for the platform's receipt", Args: cobra.MinimumNArgs(1),
		Example: "  errand send work/zhangsan 'The build is **green**.'\n  make test 2>&1 | errand send work/zhangsan - --file report.pdf",
	}
	paths := command.Flags().StringArray("file", nil, "also send the file at `PATH`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
		request := client.SendRequest{To: args[0]}
		if !c.serving {
			return errors.New("send needs a server with its channels connected; start `errand serve` first")
		}
		if request.Text, err = readText(args[1:]); err != nil {
			return err
		}
		if request.Files, err = c.upload(ctx, *paths); err != nil {
			return err
		}
		sent, err := c.Send(ctx, request)
		if err != nil {
			return err
		}
		return in.reportDeliveries(sent, sent.Items...)
	})
	return command
}

// upload uploads the files at the given paths and returns their ids.
func (c *connection) upload(ctx context.Context, paths []string) (ids []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Size() > blob.MaxSize) {
			return nil, usagef("%s is a folder, or over the limit of %d MiB", path, blob.MaxSize>>20)
		}
		file, err := c.UploadFile(ctx, path)
		if _, isPathError := errors.AsType[*fs.PathError](err); isPathError {
			return nil, usageError{err}
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, file.ID)
	}
	return ids, nil
}

// reportDeliveries prints the deliveries. It returns errReported unless the platform has accepted all of
// them.
func (in *invocation) reportDeliveries(result any, deliveries ...client.Delivery) error {
	err := in.printResult(result, func() {
		for _, d := range deliveries {
			status := d.Status
			if status == "due" {
				status = "stored, and still on its way"
			}
			fmt.Fprintf(in.out, "Message %s to %s is %s%s\n", d.ID, d.To, status, cmp.Or(withPrefix(": ", d.Error), "."))
		}
	})
	for _, d := range deliveries {
		if d.Status != "accepted" {
			return errReported
		}
	}
	return err
}

func deliveriesCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "deliveries", Short: "List the messages to chats that may not have arrived", Args: cobra.NoArgs}
	status := command.Flags().String("status", "", "only those with this `STATUS`: dead, held, unknown, due or live")
	limit := command.Flags().Int("limit", 20, "how many, up to 500")
	cursor := command.Flags().String("before", "", "only those older than this `DELIVERY`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, _ []string) error {
		page, err := c.FailedDeliveries(ctx, *status, *cursor, *limit)
		if err != nil {
			return err
		}
		return printPage(in, page, "None.", []string{"DELIVERY", "STATUS", "MADE", "TO", "TEXT", "WHY"}, func(d client.Delivery) []string {
			return []string{d.ID, d.Status, formatLocalTime(d.Created), shorten(d.To, 40), shorten(d.Text, 30), shorten(d.Error, 80)}
		})
	})
	return command
}

func resendCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "resend DELIVERY", Short: "Send a dead, held or unknown message again", Args: cobra.ExactArgs(1),
		RunE: in.withConnection(func(ctx context.Context, c *connection, args []string) error {
			d, err := c.Resend(ctx, args[0], c.serving)
			switch {
			case err != nil:
				return err
			case !c.serving:
				return in.printResult(d, func() { fmt.Fprintf(in.out, "Message %s is due again, and will be sent by `errand serve`.\n", d.ID) })
			}
			return in.reportDeliveries(d, d)
		}),
	}
}
