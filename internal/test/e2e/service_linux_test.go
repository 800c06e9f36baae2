package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// It is not parallel: a child of another test could hold the new script open, which could then not be run.
func TestAServiceGetsTheBinaryTheConfigAndThePathButNoSecret(t *testing.T) {
	s := newSite(t, "resources: {GH_TOKEN: '${GH_TOKEN}'}")
	bin := filepath.Join(s.dir, "bin")
	s.write("bin/systemctl", "#!/bin/sh\n")
	check(t, os.Chmod(filepath.Join(bin, "systemctl"), 0o755))
	s.env = append(s.env, "PATH="+bin, "GH_TOKEN=opensesame", "SSH_AUTH_SOCK=/nowhere", "XDG_STATE_HOME=/state")
	const unitFile = "../home/.config/systemd/user/errand.service"

	_, refusal := s.errand(2, "service", "install")
	contains(t, refusal, "which a service does not get", "add the line GH_TOKEN=")
	wantEqual(t, "the unit after a refusal", s.read(unitFile), "")

	s.write(".env", "GH_TOKEN=opensesame\n")
	advice, _ := s.errand(0, "service", "install")
	contains(t, advice, "loginctl enable-linger")
	unit := s.read(unitFile)
	contains(t, unit, `ExecStart="`+binary+`" "serve" "--config" "`+filepath.Join(s.dir, "errand.yaml")+`"`,
		`Environment="PATH=`+bin+`"`, `Environment="XDG_STATE_HOME=/state"`, "WantedBy=default.target")
	wantEqual(t, "the unit has a credential", strings.Contains(unit, "opensesame") || strings.Contains(unit, "SSH_AUTH_SOCK"), false)

	s.errand(0, "service", "uninstall")
	wantEqual(t, "the unit afterwards", s.read(unitFile), "")
}
