package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/host/durable"
	"errand/internal/text/decode"
)

// A textFile is the config or .env.
type textFile struct {
	path, text string
	exists     bool
	data       []byte
}

// readText takes a folder for a missing file, because a sandbox leaves one as a placeholder.
func readText(path string) (f textFile, err error) {
	f.path = path
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return f, nil
	}
	if f.data, err = yamlfile.ReadFile(path); err != nil {
		return f, err
	}
	if f.text, err = yamlfile.DecodeText(f.data); err != nil {
		return f, errs.Refuse(errs.ErrConflict, "correct the file in an editor first: %s:%v", path, err)
	}
	f.exists = true
	return f, nil
}

// setVariables edits a .env file, and makes it private if everyone could read it.
func (f *textFile) setVariables(values map[string]string, backupDir string) error {
	if len(values) == 0 {
		return nil
	}
	if info, err := os.Stat(f.path); err == nil && f.exists && info.Mode().Perm()&0o007 != 0 {
		if err := os.Chmod(f.path, 0o600); err != nil {
			return err
		}
	}
	return f.write(config.EditDotEnv(f.text, values), 0o600, backupDir)
}

// write changes the file in place. A new file that is renamed into place would show for a moment in a sandbox that hides
// the old one. A power failure can damage the file, so backupDir has its content meanwhile.
func (f *textFile) write(text string, perm fs.FileMode, backupDir string) error {
	backup := filepath.Join(backupDir, "previous-"+filepath.Base(f.path))
	if f.exists {
		if err := durable.WriteFile(backup, f.data, 0o600); err != nil {
			return err
		}
	} else {
		_ = os.Remove(f.path) // It may be a placeholder.
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, perm)
	if err != nil {
		return err
	}
	defer file.Close()
	data := decode.Like(f.data, text)
	if err := overwrite(file, data, len(f.data)); err != nil {
		return fmt.Errorf("write %s: %w", f.path, errors.Join(err, overwrite(file, f.data, 0)))
	}
	_ = os.Remove(backup) // It may have secrets that were just replaced.
	f.text, f.data, f.exists = text, data, true
	return durable.Sync(filepath.Dir(f.path))
}

// overwrite covers the old content in one write, so that the file is valid even if the process dies before the truncation.
func overwrite(file *os.File, data []byte, oldSize int) error {
	padding := bytes.Repeat([]byte("\n"), max(0, oldSize-len(data)))
	if _, err := file.WriteAt(append(data, padding...), 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Sync())
}
