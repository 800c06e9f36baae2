//go:build !unix

package postgres

import "syscall"

func unprivileged() *syscall.SysProcAttr { return nil }

func chownToServerUser(string) error { return nil }
