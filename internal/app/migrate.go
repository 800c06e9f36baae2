package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"errand/internal/config"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// Migrate copies the SQLite database and the files in the data directory into the config's PostgreSQL
// database. It returns the number of rows in each table, and does not change the directory.
func Migrate(ctx context.Context, cfg *config.Config) (map[string]int64, error) {
	if cfg.Database == "" {
		return nil, errors.New("errand.yaml names no database to copy into; add database: postgres://USER:PASSWORD@HOST/NAME")
	}
	if _, err := os.Stat(filepath.Join(cfg.Data, store.FileName)); err != nil {
		return nil, fmt.Errorf("there is nothing to copy: %w; set data in errand.yaml to the directory that was in use", err)
	}
	local, err := store.Open(cfg.Data)
	if errors.Is(err, store.ErrLocked) {
		return nil, fmt.Errorf("%w; stop it first, so that the copy misses nothing", err)
	} else if err != nil {
		return nil, err
	}
	defer local.Close()
	token, err := loadOrCreateSecret(cfg.Data, tokenFile)
	if err != nil {
		return nil, err
	}
	paths, err := blob.List(filepath.Join(cfg.Data, blob.DirName))
	if err != nil {
		return nil, err
	}
	return store.Import(ctx, local, string(cfg.Database), token, paths)
}
