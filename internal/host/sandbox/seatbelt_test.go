package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/host/sandbox/helper"
)

// seatbeltProfile returns the profile without its comments, and the parameters by name.
func seatbeltProfile(t *testing.T, rules []helper.Rule, ports []int) (profile string, params map[string]string) {
	t.Helper()
	args := seatbeltArgs(rules, ports)
	if len(args) != len(rules)+3 || args[len(rules)] != "-p" || args[len(args)-1] != "--" {
		t.Fatalf("the arguments are %q, want a parameter for each rule, the profile and --", args)
	}
	params = map[string]string{}
	for _, arg := range args[:len(rules)] {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "-D"), "=")
		params[name] = value
	}
	profile = regexp.MustCompile(`(?m)^;.*\n`).ReplaceAllString(args[len(rules)+1], "")
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Fatalf("the profile does not deny by default, or its brackets do not match:\n%s", profile)
	}
	return profile, params
}

func TestSeatbeltPathRules(t *testing.T) {
	profile, params := seatbeltProfile(t, []helper.Rule{
		{Path: "/p", Access: helper.Write},
		{Path: "/p/.env", Access: helper.Blank, Reserved: true},
		{Path: "/p/.git", Access: helper.Write},
		{Path: "/p/.git/hooks", Access: helper.Lock},
		{Path: "/p/data", Access: helper.Hide},
		{Path: "/p/data/files", Access: helper.Read},
		{Path: "/p/data/home", Access: helper.Write},
		{Path: "/p/errand.yaml", Access: helper.Hide, Reserved: true},
		{Path: "/usr", Access: helper.Read},
	}, nil)
	pathRules := regexp.MustCompile(`\((allow|deny) ([^(]+) \((subpath|literal) \(param "(\w+)"\)\)\)`).FindAllStringSubmatch(profile, -1)
	// allows applies the last rule that names the operation or its group, and matches the path.
	allows := func(path string, operations ...string) bool {
		for _, rule := range slices.Backward(pathRules) {
			named := slices.ContainsFunc(strings.Fields(rule[2]), func(name string) bool { return slices.Contains(operations, name) })
			if root := params[rule[4]]; named && (path == root || rule[3] == "subpath" && strings.HasPrefix(path, root+"/")) {
				return rule[1] == "allow"
			}
		}
		return false
	}
	for path, want := range map[string]string{
		"/p/main.go": "read write link connect rename", "/p/data/home/cache": "read write link connect rename",
		"/p": "read write link connect", "/p/.git": "read write link connect",
		"/p/.git/hooks/pre-commit": "read", "/p/data/files/a.png": "read", "/usr/bin/git": "read",
		"/p/.env": "", "/p/errand.yaml": "", "/p/data": "", "/p/data/token": "", "/private/tmp/agent.sock": "",
	} {
		var got []string
		for _, action := range [][]string{
			{"read", "file-read*"}, {"write", "file-write*"}, {"link", "file-link"}, {"connect", "network-outbound"}, {"rename", "file-write*", "file-write-unlink"},
		} {
			if allows(path, action[1:]...) {
				got = append(got, action[0])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s allows %q, want %q", path, got, want)
		}
	}
}

func TestSeatbeltKeepsPathsOutOfTheProfile(t *testing.T) {
	const path = "/Users/李/a=b \"))\n(allow default) ;\\"
	profile, params := seatbeltProfile(t, []helper.Rule{{Path: path, Access: helper.Write}}, nil)
	plain, _ := seatbeltProfile(t, []helper.Rule{{Path: "/p", Access: helper.Write}}, nil)
	if profile != plain || params["PATH_0"] != path {
		t.Errorf("the parameters are %q, and the profile is:\n%s", params, profile)
	}
}

func TestSeatbeltNetwork(t *testing.T) {
	remote := regexp.MustCompile(`\(remote ip "([^"]*)"\)|(mDNSResponder)`)
	for want, ports := range map[string][]int{"*:* mDNSResponder": nil, "localhost:50000 localhost:8700": {50000, 8700}} {
		profile, _ := seatbeltProfile(t, nil, ports)
		var got []string
		for _, match := range remote.FindAllStringSubmatch(profile, -1) {
			got = append(got, match[1]+match[2])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with the ports %v, the child reaches %q, want %q", ports, got, want)
		}
	}
}

func TestSeatbeltHidesOtherProcessesAndTheKeychain(t *testing.T) {
	profile, _ := seatbeltProfile(t, nil, nil)
	for _, match := range regexp.MustCompile(`\(sysctl-name-prefix "([^"]*)"\)`).FindAllStringSubmatch(profile, -1) {
		const arguments = "kern.procargs2"
		if strings.HasPrefix(arguments, match[1]) || strings.HasPrefix(match[1], "kern.proc") {
			t.Errorf("%s covers other processes", match[0])
		}
	}
	if service := regexp.MustCompile(`(?i)security|launchservices|appleevents|pasteboard`).FindString(profile); service != "" {
		t.Errorf("the profile names the service %s", service)
	}
	if slices.ContainsFunc(systemPaths, func(path string) bool { return contains(path, "/System/Volumes/Data") }) {
		t.Error("the system's paths hold the volume with the users' files")
	}
}
