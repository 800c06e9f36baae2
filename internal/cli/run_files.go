package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"errand/internal/client"
)

func filesCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{
		Use: "files RUN", Short: "List or save the files that a flow's run has kept or sent", Args: cobra.ExactArgs(1),
		Example: "  errand files 0k3v9x0c2m7q1b8z --save out",
	}
	dir := command.Flags().String("save", "", "save them in this `FOLDER`")
	command.RunE = in.withConnection(func(ctx context.Context, c *connection, args []string) error {
		r, err := c.Run(ctx, args[0])
		if err != nil {
			return err
		}
		if *dir != "" {
			return in.saveFiles(ctx, c, r, *dir)
		}
		return in.printResult(append([]client.KeptFile{}, r.Kept...), func() {
			for _, file := range r.Kept {
				fmt.Fprintf(in.out, "%s  %s  %s\n", file.Name, humanize.IBytes(uint64(file.Size)), file.Step)
			}
			if len(r.Kept) == 0 {
				fmt.Fprintln(in.progress, "The run has kept no files.")
			}
		})
	})
	return command
}

// saveFiles downloads a run's files into a folder. It replaces nothing: a name that is taken gets a number.
func (in *invocation) saveFiles(ctx context.Context, c *connection, r client.Run, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return usageError{err}
	}
	for _, file := range r.Kept {
		if !filepath.IsLocal(file.Name) {
			return errors.New("the server gave a file a name that leaves the folder")
		}
		extension := filepath.Ext(file.Name)
		path := filepath.Join(dir, file.Name)
		for n := 2; exists(path); n++ {
			path = filepath.Join(dir, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(file.Name, extension), n, extension))
		}
		if err := createFile(path, func(w io.Writer) error { return c.Download(ctx, r.ID, file.Number, w) }); err != nil {
			return fmt.Errorf("save %s: %w", file.Name, err)
		}
		fmt.Fprintln(in.progress, "Saved", path)
	}
	return nil
}
