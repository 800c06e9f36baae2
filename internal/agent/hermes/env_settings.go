package hermes

import (
	"crypto/rand"
	"fmt"
	"net"
	"strconv"
	"strings"

	"errand/internal/agent"
)

// completeEnv adds the missing API server settings to the .env files. It reports whether a running gateway
// would need a restart to use them.
func (f *finder) completeEnv(inst *installation, running bool, report func(string)) (changed bool, err error) {
	listener := inst.listener()
	var changes []statement
	set := func(name, value string, needsRestart bool) {
		changes, changed = append(changes, statement{name: name, value: value}), changed || needsRestart
	}
	write := func(p *profile) error {
		if !usableKey(p.key) {
			set(keyVariable, rand.Text()+rand.Text(), true)
		}
		defer func() { changes = nil }()
		return writeSettings(p.path(".env"), changes, report)
	}

	if !listener.enabled {
		set(enabledVariable, "true", true)
	}
	if listener.host == "" {
		set(hostVariable, defaultHost, false)
	}
	taken := !isFree(listener.address(f.port))
	switch {
	case listener.port != 0 && taken && !running:
		return false, f.addAdvice(inst, agent.Mark(fmt.Errorf("start Hermes: it cannot listen on %s", listener.address(f.port)), errNotHermes))
	case listener.port != 0:
	case listener.isNamed(), taken && (!running || listener.state().Platforms.Server.Error != ""):
		port, err := freePort()
		if err != nil {
			return false, fmt.Errorf("find a port for Hermes: %w; set %s in %s", err, portVariable, listener.path(".env"))
		}
		set(portVariable, port, true)
	default:
		set(portVariable, strconv.Itoa(f.port), false)
	}
	err = write(listener)
	if err == nil && listener != inst.selected {
		err = write(inst.selected)
	}
	return changed, err
}

func writeSettings(path string, changes []statement, report func(string)) error {
	if len(changes) == 0 {
		return nil
	}
	var lines []string
	for _, change := range changes {
		if change.name == keyVariable {
			change.value = "(16 or more random characters)"
		}
		lines = append(lines, change.name+"="+change.value)
	}
	settings := strings.Join(lines, ", ")
	backup, err := updateDotEnv(path, changes)
	if err != nil {
		return fmt.Errorf("turn on Hermes's API server: %w; make it writable, or set %s in %s yourself", err, settings, path)
	}
	if backup != "" {
		backup = ", keeping the old file as " + backup
	}
	report(fmt.Sprintf("set %s in %s%s", settings, path, backup))
	return nil
}

func isFree(address string) bool {
	listener, err := net.Listen("tcp", address)
	return err == nil && listener.Close() == nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(defaultHost, "0"))
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
