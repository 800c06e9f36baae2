package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// This test is not parallel. A child process of another test could inherit the new script's open file, and
// then the script could not be executed.
func TestAServiceGetsTheBinaryTheConfigAndThePathButNoSecret(t *testing.T) {
	s := newFixture(t, "resources: {GH_TOKEN: '${GH_TOKEN}'}")
	bin := filepath.Join(s.dir, "bin")
	s.write("bin/systemctl", "#!/bin/sh\n")
	check(t, os.Chmod(filepath.Join(bin, "systemctl"), 0o755))
	s.env = append(s.env, "PATH="+bin, "GH_TOKEN=opensesame", "SSH_AUTH_SOCK=/nowhere", "XDG_STATE_HOME=/state")
	const unitFile = "../home/.config/systemd/user/errand.service"

	_, refusal := s.run(2, "service", "install")
	wantContains(t, refusal, "which a service does not get", "add the line GH_TOKEN=")
	wantEqual(t, "the unit after a refusal", s.read(unitFile), "")

	s.write(".env", "GH_TOKEN=opensesame\n")
	advice, _ := s.run(0, "service", "install")
	wantContains(t, advice, "loginctl enable-linger")
	unit := s.read(unitFile)
	wantContains(t, unit, `ExecStart="`+binary+`" "serve" "--config" "`+filepath.Join(s.dir, "errand.yaml")+`"`,
		`Environment="PATH=`+bin+`"`, `Environment="XDG_STATE_HOME=/state"`, "WantedBy=default.target")
	wantEqual(t, "the unit has a credential", strings.Contains(unit, "opensesame") || strings.Contains(unit, "SSH_AUTH_SOCK"), false)

	s.run(0, "service", "uninstall")
	wantEqual(t, "the unit afterwards", s.read(unitFile), "")
}
