package blob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"errand/internal/core/run"
)

// Prune removes the files that are older than Retention, except those of the given runs and
// messages. It returns how many files it removed.
func (s *Store) Prune(origins []run.Origin, messages []run.Extras) (removed int, err error) {
	inUse := map[string]bool{}
	for _, origin := range origins {
		for _, attachment := range origin.Attachments {
			inUse[s.attachmentFolder(origin, attachment)] = true
		}
	}
	for _, message := range messages {
		if message.File != nil {
			inUse[s.localFolder(*message.File)] = true
		}
	}
	if err := s.pruneRemote(inUse); err != nil {
		return 0, err
	}

	folders, err := listFolders(s.dir)
	for _, folder := range folders {
		s.mu.Lock()
		if !inUse[folder] && isOlder(folder, Retention) {
			s.remove(folder)
			removed++
		}
		s.mu.Unlock()
	}
	groups, _ := subfolders(s.dir, groupPattern)
	for _, group := range groups {
		if isOlder(group, time.Hour) && filepath.Base(group) != uploadGroup {
			_ = os.Remove(group) // succeeds only if it is empty
		}
	}
	return removed, err
}

func isOlder(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > age
}

// listFolders returns the folders that a Store has made in dir, including partial ones.
func listFolders(dir string) (folders []string, err error) {
	groups, err := subfolders(dir, groupPattern)
	for _, group := range groups {
		found, failed := subfolders(group, idPattern, partialPattern)
		folders, err = append(folders, found...), errors.Join(err, failed)
	}
	return folders, err
}

// subfolders returns the paths of the folders in dir whose names match one of the patterns.
func subfolders(dir string, patterns ...*regexp.Regexp) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() && slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(entry.Name()) }) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// List returns the paths of the complete files in a Store's directory, by GROUP/ID.
func List(dir string) (map[string]string, error) {
	folders, err := listFolders(dir)
	paths := map[string]string{}
	for _, folder := range folders {
		if info, err := stat(folder); err == nil && info.Mode().IsRegular() && idPattern.MatchString(filepath.Base(folder)) {
			paths[remoteKey(folder)] = filepath.Join(folder, info.Name())
		}
	}
	return paths, err
}
