package config_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestClusterSettings(t *testing.T) {
	const agents = "agents:\n  here: {kind: echo, nodes: [Bu\u0308ro-1, other]}\n  there: {kind: echo, nodes: [other]}\n"
	c, err := load(t, "database: ${DB}\nnode: büro-1\n"+agents, "DB='PostgreSQL://errand:p%40ss-word@db/errand?password=second-one'")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(string(c.Database), "postgresql://errand:") || !c.RunsAgent(c.Agents["here"]) || c.RunsAgent(c.Agents["there"]) || !c.RunsAgent(c.Agents["echo"]) {
		t.Errorf("got %+v", c)
	}
	for _, secret := range []string{"p%40ss-word", "p@ss-word", "second-one"} {
		if !slices.Contains(c.Secrets, secret) {
			t.Errorf("%q is not among %q", secret, c.Secrets)
		}
	}

	host, _ := os.Hostname()
	if c, err = load(t, "database: postgres://db/errand\n", ""); err != nil || c.Node != host {
		t.Errorf("got %+v, %v", c, err)
	}
	if c, err = load(t, agents, ""); err != nil || !c.RunsAgent(c.Agents["there"]) {
		t.Errorf("with SQLite: %v", err)
	}
}

func TestClusterFaults(t *testing.T) {
	for text, want := range map[string]string{
		"database: postgres://me:hunter2-hunter2@x@db/errand": "1:11: database has @ or / in its user or password; write them as %40",
		"database: postgres://me:1/hunter2-hunter2@db/errand": "1:11: database has @ or /",
		"database: mysql://root:hunter2-hunter2@db/errand":    "1:11: database must begin with postgres://",
		"database: errand.db":                                 "leave it out for SQLite",
		"lease: 1s":                                           "1:8: lease must be from 3s to 10m",
		"node: " + strings.Repeat("n", 65):                    "at most 64",
	} {
		if _, err := load(t, text, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
