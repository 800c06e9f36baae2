package proc

import (
	"crypto/rand"
	"os"
)

// self returns the path of Errand's own program.
func self() (string, error) { return os.Executable() }

// withShortPath calls use with another name of dir, because a socket's whole path must fit in about 100 bytes.
func withShortPath(dir string, use func(dir string) error) error {
	link := "/tmp/" + recordPrefix + rand.Text()
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	defer os.Remove(link)
	return use(link)
}
