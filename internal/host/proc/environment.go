package proc

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

const windows = runtime.GOOS == "windows"

// isInherited reports whether every child inherits this environment variable from Errand.
func inherited(name string) bool {
	switch name {
	case "PATH", "HOME", "LANG", "LANGUAGE", "TZ", "SSH_AUTH_SOCK",
		"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	case "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "HOMEDRIVE", "HOMEPATH",
		"APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)":
		return windows
	}
	return false
}

// tempVariables returns the names of the variables that point a child to its private temporary folder.
func tempVariables() []string {
	if windows {
		return []string{"TMPDIR", "TMP", "TEMP"}
	}
	return []string{"TMPDIR"}
}

// Environ returns the environment for a process that no Supervisor starts. It has the base environment, the
// variables named in inherit, and the overrides.
func Environ(own map[string]string, also ...string) []string {
	return flatten(environment(own, also...))
}

func environment(own map[string]string, also ...string) map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); inherited(canonical(name)) || slices.Contains(also, canonical(name)) {
			env[canonical(name)] = value
		}
	}
	for name, value := range own {
		env[canonical(name)] = value
	}
	return env
}

func canonical(name string) string {
	if windows {
		return strings.ToUpper(name)
	}
	return name
}

func flatten(env map[string]string) []string {
	entries := make([]string, 0, len(env))
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries
}
