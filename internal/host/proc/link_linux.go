package proc

import (
	"fmt"
	"os"
)

// self returns the path of the running program, even if its file has been replaced.
func self() (string, error) { return "/proc/self/exe", nil }

// withShortPath calls use with another name of dir, because a socket's whole path must fit in about 100 bytes.
func withShortPath(dir string, use func(dir string) error) error {
	open, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer open.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d", open.Fd()))
}
