package helper

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// placeholderTime marks a placeholder. If the owner writes to it, it gets a new time and is theirs.
var placeholderTime = time.Unix(1, 0)

// Reserve creates an empty placeholder for a Reserved rule whose path is missing, because a mount needs
// something to cover. It is a file for Blank, and otherwise a folder, which git and Errand ignore.
func Reserve(rule Rule) (err error) {
	switch {
	case !rule.Reserved:
		return nil
	case rule.Access == Blank:
		var file *os.File
		if file, err = os.OpenFile(rule.Path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			err = file.Close()
		}
	default:
		err = os.Mkdir(rule.Path, 0o700)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chtimes(rule.Path, placeholderTime, placeholderTime)
}

// IsPlaceholder reports whether Reserve made the file or folder at a path, and nobody has changed it.
func IsPlaceholder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().Equal(placeholderTime) && (info.IsDir() || info.Size() == 0)
}
