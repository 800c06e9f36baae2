package app

import (
	"bytes"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

const (
	// settleTime is how long a file must stay unchanged before it is read, because editors save in several steps.
	settleTime = 200 * time.Millisecond
	// truncatedSettleTime is the longer wait for a file that is valid, but looks partly written.
	truncatedSettleTime = 5 * time.Second
)

// watchConfig applies each edit of the config file or its .env file, until shutdown.
func (c *components) watchConfig() {
	first := c.started
	// The folders are watched, not the files, because editors often save by replacing the file.
	files := protectedPaths(first)[1:]
	if target, err := filepath.EvalSymlinks(first.File); err == nil && first.File != "" {
		files = append(files, target)
	}
	watcher, err := fsnotify.NewWatcher()
	if err == nil {
		defer watcher.Close()
	}
	for i := 0; err == nil && i < len(files); i++ {
		err = watcher.Add(filepath.Dir(files[i]))
	}
	if err != nil {
		c.log.Warn("cannot watch the config, so an edit needs a restart", "error", err)
		return
	}

	applied := readAll(files)
	mayBePartial := false             // The last event was a write in place. A file that was renamed into place is complete.
	settled := time.After(settleTime) // This catches an edit made since the config was read.
	for {
		select {
		case event := <-watcher.Events:
			if slices.Contains(files, event.Name) {
				settled, mayBePartial = time.After(settleTime), event.Has(fsnotify.Write)
			}
		case <-watcher.Errors: // Events were lost.
			settled, mayBePartial = time.After(settleTime), true
		case <-settled:
			c.reloading.Lock()
			contents := readAll(files)
			cfg, err := ReloadConfig(c.current().config)
			if err == nil && mayBePartial && !slices.EqualFunc(applied, contents, looksComplete) {
				settled, mayBePartial = time.After(truncatedSettleTime), false
			} else if c.applyReloaded(cfg, err) == nil {
				applied = contents
			}
			c.reloading.Unlock()
		case <-c.ctx.Done():
			return
		}
	}
}

// readAll returns the content of each file. A file that cannot be read counts as empty.
func readAll(files []string) [][]byte {
	contents := make([][]byte, len(files))
	for i, file := range files {
		contents[i], _ = yamlfile.ReadFile(file)
	}
	return contents
}

// looksComplete is false for a file that has only lost its end, or that has shrunk and stops in the middle of a line.
// Such a file may still be valid YAML, but without its last agents or deny rules.
func looksComplete(before, after []byte) bool {
	lostNewline := bytes.HasSuffix(before, []byte("\n")) && !bytes.HasSuffix(after, []byte("\n"))
	return len(after) >= len(before) || !bytes.HasPrefix(before, after) && !lostNewline
}

// applyReloaded takes the results of ReloadConfig. It applies the config, or records why not. The caller holds c.reloading.
func (c *components) applyReloaded(cfg *config.Config, err error) error {
	if err == nil {
		err = c.applyEdit(cfg)
	}
	if err != nil {
		c.configProblem.Store(new(fmt.Errorf("the last edit was refused: %w", err)))
		c.log.Error("the edited config is refused, and the one before stays in force", "error", err)
	}
	return err
}

// applyEdit applies cfg, and records which of its settings need a restart.
func (c *components) applyEdit(cfg *config.Config) error {
	old := c.current().config
	changed := !reflect.DeepEqual(cfg, old)
	if changed {
		if err := c.configure(cfg); err != nil {
			return err
		}
	}
	var problem *error
	if keys := cfg.RestartKeys(c.started); keys != nil {
		problem = new(fmt.Errorf("restart Errand to apply the new %s", strings.Join(keys, ", ")))
		c.log.Warn("some settings change only at a restart", "keys", keys)
	}
	c.configProblem.Store(problem)
	if changed {
		if err := c.db.Audit.Add("errand.yaml", "config.reload", cfg.File, strings.Join(cfg.ChangedKeys(old), ", ")); err != nil {
			c.log.Error("a reload of the config is missing from the audit log", "error", err)
		}
		c.log.Info("config reloaded")
	}
	return nil
}
