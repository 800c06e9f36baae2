package helper

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV

	// These empty files are mounted over the files that are hidden.
	blankFile      = "/dev/.blank"
	unreadableFile = "/dev/.unreadable"
)

// devices are the device files that every program may use.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// mountedDevices adds /dev/tty, without which bubblewrap cannot start a nested sandbox. The program has
// a session of its own, so that file does not lead to the user's terminal.
var mountedDevices = append([]string{"/dev/tty"}, devices...)

// buildRoot replaces the file system with one that has only the plan's paths.
func buildRoot(plan Plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	// Copy the allowed trees while the old root is still there.
	trees := map[string]int{}
	for _, rule := range plan.Rules {
		var err error
		switch rule.Access {
		case Read:
			trees[rule.Path], err = cloneTree(rule.Path, readOnly)
		case Write:
			trees[rule.Path], err = cloneTree(rule.Path, writable)
		}
		if err != nil {
			return fmt.Errorf("open %s: %w", rule.Path, err)
		}
	}
	for _, device := range mountedDevices {
		var err error
		if trees[device], err = cloneTree(device, unix.MOUNT_ATTR_NOSUID); err != nil {
			return fmt.Errorf("open %s: %w", device, err)
		}
	}
	if err := pivotToEmptyRoot(); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	if err := populateRoot(plan, trees); err != nil {
		return fmt.Errorf("prepare the root: %w", err)
	}

	// Folders that exist only to hold a mount point become read-only at the end. Otherwise a write
	// there would seem to succeed, and be lost.
	scaffolds := []string{"/"}
	for _, rule := range plan.Rules {
		scaffold, err := applyRule(rule, trees)
		if err != nil {
			return fmt.Errorf("mount %s: %w", rule.Path, err)
		}
		if scaffold != "" {
			scaffolds = append(scaffolds, scaffold)
		}
	}
	for _, link := range plan.Links {
		// A link inside a mounted folder is already there.
		if _, err := os.Lstat(link.Path); err != nil && os.MkdirAll(path.Dir(link.Path), 0o755) == nil {
			_ = os.Symlink(link.Target, link.Path)
		}
	}
	for _, scaffold := range scaffolds {
		if err := makeReadOnly(scaffold); err != nil {
			return fmt.Errorf("protect %s: %w", scaffold, err)
		}
	}
	return nil
}

func pivotToEmptyRoot() error {
	// Any folder can hold the new root for a moment. The kernel allows a new /proc only while the
	// old one is still visible.
	const staging = "/dev"
	return sequence(
		func() error { return mountTmpfs(staging, "mode=755") },
		func() error { return os.Chdir(staging) },
		func() error { return os.Mkdir("proc", 0o755) },
		func() error {
			return unix.Mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
		},
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return os.Chdir("/") },
	)
}

// populateRoot adds what every program expects: /dev, and a private /tmp.
func populateRoot(plan Plan, trees map[string]int) error {
	err := errors.Join(
		mountTmpfs("/tmp", "mode=1777"), mountTmpfs("/dev/shm", "mode=1777"), os.Mkdir("/dev/pts", 0o755),
		unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666"),
		os.Symlink("pts/ptmx", "/dev/ptmx"), os.Symlink("/proc/self/fd", "/dev/fd"),
		os.Symlink("fd/0", "/dev/stdin"), os.Symlink("fd/1", "/dev/stdout"), os.Symlink("fd/2", "/dev/stderr"),
		os.WriteFile(blankFile, nil, 0o444), os.WriteFile(unreadableFile, nil, 0),
	)
	for _, device := range mountedDevices {
		err = errors.Join(err, attachTree(trees[device], device))
	}
	if plan.UID == 0 { // root owns the kernel's settings, and could change them without any capability
		for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi"} {
			_, failed := restrict(Rule{Path: path, Access: Lock})
			err = errors.Join(err, failed)
		}
	}
	return err
}

// applyRule returns the folder, if any, that it has mounted only to hold other mounts.
func applyRule(rule Rule, trees map[string]int) (scaffold string, err error) {
	if rule.Access != Read && rule.Access != Write {
		return restrict(rule)
	}
	if rest, found := strings.CutPrefix(rule.Path, "/tmp/"); found && strings.Contains(rest, "/") {
		first, _, _ := strings.Cut(rest, "/")
		if _, err := os.Lstat("/tmp/" + first); err != nil {
			scaffold = "/tmp/" + first
			if err := mountTmpfs(scaffold, "mode=755"); err != nil {
				return "", err
			}
		}
	}
	return scaffold, attachTree(trees[rule.Path], rule.Path)
}

// restrict mounts something over a path, unless the path is missing or already has a mount. If it
// mounts an empty folder, it returns that path, which is still writable.
func restrict(rule Rule) (emptyFolder string, err error) {
	var info unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, rule.Path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &info)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	if info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && restricted[rule.Path] {
		return "", nil
	}
	restricted[rule.Path] = true

	source := unreadableFile
	switch {
	case rule.Access == Lock:
		source = rule.Path
	case info.Mode&unix.S_IFMT == unix.S_IFDIR:
		return rule.Path, mountTmpfs(rule.Path, "mode=755")
	case rule.Access == Blank:
		source = blankFile
	}
	tree, err := cloneTree(source, readOnly)
	if err != nil {
		return "", err
	}
	return "", attachTree(tree, rule.Path)
}

// restricted holds the paths that restrict has mounted over. A path may also have had a mount before,
// as a config file has in a container, and that mount protects nothing.
var restricted = map[string]bool{}

// cloneTree returns a detached copy of the mounts at a path. It follows no symbolic link, because
// another confined program could have put one there since Errand checked the path.
func cloneTree(path string, attributes uint64) (tree int, err error) {
	fd, err := openPath(path)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if tree, err = unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH); err != nil {
		return 0, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: attributes})
}

func openPath(path string) (fd int, err error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// attachTree mounts a detached tree at a path, and creates the mount point if needed.
func attachTree(tree int, target string) error {
	defer unix.Close(tree)
	var info unix.Stat_t
	err := unix.Fstat(tree, &info)
	if _, missing := os.Lstat(target); err == nil && missing != nil {
		if info.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = os.MkdirAll(target, 0o755)
		} else {
			err = errors.Join(os.MkdirAll(path.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
		}
	}
	if err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func mountTmpfs(path, options string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

func makeReadOnly(mount string) error {
	return unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: readOnly})
}

// sequence calls each step until one fails.
func sequence(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
