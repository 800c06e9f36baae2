//go:build unix

package postgres

import (
	"os"
	"syscall"
)

// nobody is the user id that runs the server if the test runs as root, because PostgreSQL refuses to run as
// root.
const nobody = 65534

func unprivileged() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func chownToServerUser(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}
