package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/config"
	"errand/internal/storage/backup"
)

type backupResult struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
}

func backupCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "backup [FILE]", Short: "Write the database and the chats' files to a zip archive, also while serving", Args: cobra.MaximumNArgs(1),
		Long: "Write the database and the chats' files to a zip archive, also while serving.\n" +
			"Without FILE, the archive goes to ~/.local/share/errand/backups, away from the folders that agents work in.",
		RunE: interruptible(in.withConnection(func(ctx context.Context, c *connection, args []string) (err error) {
			var result backupResult
			switch {
			case len(args) > 0:
				result.File = args[0]
			case c.remote != nil:
				return usagef("name the file for the backup of a server elsewhere")
			default:
				result.File = filepath.Join(backupDir(c.config), time.Now().Format("errand-20060102-150405.zip"))
			}
			err = createFile(result.File, func(w io.Writer) (err error) {
				result.Bytes, err = c.Backup(ctx, w)
				return err
			})
			if errors.Is(err, fs.ErrExist) {
				return usagef("%s is already there; name a file that is not", result.File)
			}
			if err != nil {
				return fmt.Errorf("no backup was written: %w", err)
			}
			return in.printResult(result, func() {
				fmt.Fprintf(in.out, "Wrote %s (%d KiB).\n", result.File, (result.Bytes+1023)>>10)
				fmt.Fprintln(in.progress, "It has everyone's messages. Keep a copy on another disk, where no agent can read it.")
			})
		})),
	}
}

// backupDir creates and returns the default folder for backups. The first choice is in the user's
// data folder, so that backups survive the loss of the data directory. If agents work in a folder
// above that one, or it cannot be created, backups go to the data directory, which policy closes to agents.
func backupDir(c *config.Config) string {
	dir := filepath.Join(backup.UserDir(), filepath.Base(c.Workspace))
	exposed := isInside(dir, c.Workspace)
	for _, agent := range c.Agents {
		exposed = exposed || isInside(dir, agent.Dir)
	}
	if !filepath.IsAbs(dir) || exposed || os.MkdirAll(dir, 0o700) != nil {
		dir = filepath.Join(c.Data, "backups")
		_ = os.Mkdir(dir, 0o700) // createFile reports a folder that is missing.
	}
	return dir
}

func restoreCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Unpack a backup into a data directory that has no database", Args: cobra.ExactArgs(1),
		RunE: interruptible(in.action(func(ctx context.Context, args []string) error {
			c, err := in.loadConfig()
			if err == nil {
				err = backup.Restore(ctx, args[0], c.Data)
			}
			switch {
			case errors.Is(err, backup.ErrInvalidArchive):
				return usageError{err}
			case err != nil:
				return err
			case c.Database != "":
				return in.printDone("Restored into %s, as SQLite. PostgreSQL is unchanged; `errand migrate` copies this into an empty one.", c.Data)
			}
			return in.printDone("Restored into %s. `errand serve` takes up what was unfinished.", c.Data)
		})),
	}
}
