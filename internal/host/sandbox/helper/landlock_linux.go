package helper

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that added something which the sandbox uses.
const (
	// MinABI can stop a program from truncating files. Linux 6.2 has it.
	MinABI = 3
	// ScopesABI can stop signals and abstract sockets. Linux 6.12 has it.
	ScopesABI = 6
	// SocketsABI can stop connections to sockets in the file system.
	SocketsABI = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// fileRights are the rights that apply to a path that is not a folder.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// ABI returns the kernel's version of Landlock, or 0 if it has none.
func ABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// applyLandlock restricts the calling thread. go-landlock restricts every thread, and the helper needs
// one thread that can still mount.
//
// With namespaces only the scopes are used, because file rules would stop a nested sandbox from mounting.
func applyLandlock(plan Plan) error {
	var attr unix.LandlockRulesetAttr
	if plan.ABI >= ScopesABI {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	if !plan.Namespaces {
		attr.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
		if plan.ABI >= SocketsABI {
			attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
		}
	} else if attr.Scoped == 0 {
		return nil
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))

	if !plan.Namespaces {
		rules := append([]Rule{{Path: "/proc", Access: Read}}, plan.Rules...)
		for _, device := range devices {
			rules = append(rules, Rule{Path: device, Access: Write})
		}
		for _, rule := range rules {
			rights := attr.Handled_access_fs &^ deviceRights
			if rule.Access == Read {
				rights = readRights
			}
			if err := allow(ruleset, rule.Path, rights); err != nil {
				return fmt.Errorf("%s: %w", rule.Path, err)
			}
		}
	}
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	return errnoOrNil(errno)
}

func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := openPath(path)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return err
	}
	if info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	return errnoOrNil(errno)
}
