package proc

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

const isWindows = runtime.GOOS == "windows"

// isInherited reports whether every child inherits this environment variable from Errand.
func isInherited(name string) bool {
	switch name {
	case "PATH", "HOME", "LANG", "LANGUAGE", "TZ", "SSH_AUTH_SOCK",
		"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	case "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "HOMEDRIVE", "HOMEPATH",
		"APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)":
		return isWindows
	}
	return false
}

// tempVariables returns the names of the variables that point a child to its private temporary folder.
func tempVariables() []string {
	if isWindows {
		return []string{"TMPDIR", "TMP", "TEMP"}
	}
	return []string{"TMPDIR"}
}

// Environ returns the environment for a process that no Supervisor starts. It has the base environment, the
// variables named in inherit, and the overrides.
func Environ(overrides map[string]string, inherit ...string) []string {
	return toEnvList(buildEnv(overrides, inherit...))
}

func buildEnv(overrides map[string]string, inherit ...string) map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); isInherited(canonicalName(name)) || slices.Contains(inherit, canonicalName(name)) {
			env[canonicalName(name)] = value
		}
	}
	for name, value := range overrides {
		env[canonicalName(name)] = value
	}
	return env
}

func canonicalName(name string) string {
	if isWindows {
		return strings.ToUpper(name)
	}
	return name
}

func toEnvList(env map[string]string) []string {
	entries := make([]string, 0, len(env))
	for name, value := range env {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries
}
