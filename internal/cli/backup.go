package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/storage/backup"
)

func backupCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "backup [FILE]", Short: "Write the database and the chats' files to a zip archive, also while serving", Args: cobra.MaximumNArgs(1),
		RunE: in.connected(func(ctx context.Context, c *connection, args []string) error {
			path := append(args, time.Now().Format("errand-20060102-150405.zip"))[0]
			if _, err := os.Lstat(path); err == nil {
				return usagef("%s is already there; name a file that is not", path)
			}
			partial, err := os.CreateTemp(filepath.Dir(path), ".errand-backup-")
			if err != nil {
				return usagef("cannot write to the folder of %s: %v", path, errors.Unwrap(err))
			}
			defer os.Remove(partial.Name())
			size, err := c.Backup(ctx, partial)
			if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil {
				err = os.Rename(partial.Name(), path)
			}
			if err != nil {
				return fmt.Errorf("no backup was written: %w", err)
			}
			return in.result(struct {
				File  string `json:"file"`
				Bytes int64  `json:"bytes"`
			}{path, size}, func() { fmt.Fprintf(in.out, "Wrote %s (%d KiB).\n", path, (size+1023)>>10) })
		}),
	}
}

func restoreCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Unpack a backup into a data directory that has no database", Args: cobra.ExactArgs(1),
		RunE: in.do(func(_ context.Context, args []string) error {
			c, err := in.loadConfig()
			if err == nil {
				err = backup.Restore(args[0], c.Data)
			}
			switch {
			case errors.Is(err, backup.ErrUnusable):
				return usageError{err}
			case err != nil:
				return err
			case c.Database != "":
				return in.done("Restored into %s, as SQLite. PostgreSQL is unchanged; `errand migrate` copies this into an empty one.", c.Data)
			}
			return in.done("Restored into %s. `errand serve` takes up what was unfinished.", c.Data)
		}),
	}
}
