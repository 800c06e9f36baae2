package sandbox

import (
	"fmt"
	"strings"

	"errand/internal/host/sandbox/helper"
)

// This file writes profiles for Seatbelt, the sandbox of macOS. It builds everywhere, so that it can be
// tested everywhere. In a profile, the last matching rule wins. But a rule for one operation outranks a
// rule for its group, such as file-read*, so a denial must use the same names as the grant that it narrows.

// seatbeltBase is what every child may do. The keychain, the clipboard, Apple events, launchd and the
// service behind open(1) stay closed, because they hold secrets or start programs outside the sandbox.
const seatbeltBase = `(version 1)
(deny default)

; The default does not stop everything. Process information includes the environment. The two fcntl
; commands, F_MAKECOMPRESSED and F_TRANSFEREXTENTS, change a file that is open only for reading.
(deny process-info* file-link)
(deny system-fcntl (fcntl-command 80 110))
(deny mach-lookup (xpc-service-name-prefix ""))

(allow process-fork process-exec file-map-executable ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow system-socket (socket-domain AF_UNIX))

; Nothing here may match kern.proc or kern.procargs2, which describe other processes.
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "sysctl.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname")
  (sysctl-name "kern.ipc.somaxconn") (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version") (sysctl-name "vm.loadavg"))

; Users and groups, logging, system notifications, and the check of TLS certificates.
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
(allow ipc-posix-shm-read-data (ipc-posix-name "apple.shm.notification_center"))

; The loader opens the root folder. The extension marks a terminal that was made inside the sandbox.
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// seatbeltOpenNetwork allows every host, and name lookup. It allows no other Unix socket.
const seatbeltOpenNetwork = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
(allow system-socket (socket-domain AF_ROUTE) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd"))
`

// seatbeltWrite names what a child may do only in a writable path. With a path, the network operations
// apply to Unix sockets.
const seatbeltWrite = "file-write* file-link network-bind network-inbound network-outbound"

// seatbeltActions holds the start of the profile's rule for each kind of access. Seatbelt cannot make a
// file look empty, so Blank hides it.
var seatbeltActions = map[helper.Access]string{
	helper.Read:  "allow file-read*",
	helper.Write: "allow file-read* " + seatbeltWrite,
	helper.Lock:  "deny " + seatbeltWrite,
	helper.Hide:  "deny file-read* " + seatbeltWrite,
	helper.Blank: "deny file-read* " + seatbeltWrite,
}

// seatbeltArgs returns the arguments of sandbox-exec that come before the command. If there are ports,
// the child can connect only to those, on this machine. Paths are parameters, so that no file's name can
// change the profile. A denial also covers a path that does not exist, so Reserved needs no placeholder.
func seatbeltArgs(rules []helper.Rule, ports []int) (args []string) {
	var profile, pins strings.Builder
	profile.WriteString(seatbeltBase)
	if len(ports) == 0 {
		profile.WriteString(seatbeltOpenNetwork)
	}
	for _, port := range ports {
		fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", port)
	}
	for i, rule := range rules {
		args = append(args, fmt.Sprintf("-DPATH_%d=%s", i, rule.Path))
		fmt.Fprintf(&profile, "(%s (subpath (param \"PATH_%d\")))\n", seatbeltActions[rule.Access], i)
		if rule.Access == helper.Write {
			// Renaming a folder would move the restricted paths inside it away from their rules.
			fmt.Fprintf(&pins, "(deny file-write-unlink (literal (param \"PATH_%d\")))\n", i)
		}
	}
	// To resolve a path, a program looks at each folder and link on the way, also at hidden ones.
	return append(args, "-p", profile.String()+pins.String()+"(allow file-read-metadata)\n", "--")
}
