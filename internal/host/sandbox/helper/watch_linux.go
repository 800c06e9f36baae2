package helper

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Events of dnotify, from linux/fcntl.h. Unlike inotify, it has no limit for each user, and closing it is fast.
const (
	dnCreate    = 0x4
	dnDelete    = 0x8
	dnMultishot = 0x80000000
)

// saveTime is how long an editor may leave a file missing while it saves.
const saveTime = 200 * time.Millisecond

// keepRestrictions mounts over a protected file again whenever it is replaced. The kernel removes a
// mount when somebody outside the namespace renames another file over it, as editors do.
func keepRestrictions(rules []Rule) error {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Access == Read || r.Access == Write })
	if len(rules) == 0 {
		return nil
	}
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGIO)
	watched := map[string]bool{}
	for _, rule := range rules {
		dir := path.Dir(rule.Path)
		if watched[dir] {
			continue
		}
		watched[dir] = true
		fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err == nil {
			_, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(fd), unix.F_NOTIFY, dnCreate|dnDelete|dnMultishot)
			err = errnoOrNil(errno)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	restrictAll(rules) // a file may have been replaced before the watch began

	go func() {
		settled := time.NewTimer(saveTime)
		for pending := true; ; {
			select {
			case <-changed:
				if !pending {
					settled.Reset(saveTime)
				}
				pending = true
			case <-settled.C:
				pending = false
				for _, rule := range rules {
					_ = Reserve(rule) // the file may be back
				}
			}
			restrictAll(rules)
		}
	}()
	return nil
}

// restrictAll ends the sandbox if it cannot protect a file.
func restrictAll(rules []Rule) {
	for _, rule := range rules {
		folder, err := restrict(rule)
		if err == nil && folder != "" {
			err = makeReadOnly(folder)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) { // it was replaced again, which sends another signal
			os.Exit(1)
		}
	}
}

func errnoOrNil(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
