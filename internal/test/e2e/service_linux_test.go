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
	f := newFixture(t, "resources: {GH_TOKEN: '${GH_TOKEN}'}")
	bin := filepath.Join(f.dir, "bin")
	f.write("bin/systemctl", "#!/bin/sh\n")
	check(t, os.Chmod(filepath.Join(bin, "systemctl"), 0o755))
	f.env = append(f.env, "PATH="+bin, "GH_TOKEN=opensesame", "SSH_AUTH_SOCK=/nowhere", "XDG_STATE_HOME=/state")
	const unitFile = "../home/.config/systemd/user/errand.service"

	_, refusal := f.run(2, "service", "install")
	wantContains(t, refusal, "which a service does not get", "add the line GH_TOKEN=")
	wantEqual(t, "the unit after a refusal", f.read(unitFile), "")

	f.write(".env", "GH_TOKEN=opensesame\n")
	advice, _ := f.run(0, "service", "install")
	wantContains(t, advice, "loginctl enable-linger")
	unit := f.read(unitFile)
	wantContains(t, unit, `ExecStart="`+binary+`" "serve" "--config" "`+filepath.Join(f.dir, "errand.yaml")+`"`,
		`Environment="PATH=`+bin+`"`, `Environment="XDG_STATE_HOME=/state"`, "WantedBy=default.target")
	wantEqual(t, "the unit has a credential", strings.Contains(unit, "opensesame") || strings.Contains(unit, "SSH_AUTH_SOCK"), false)

	// The service is down between two starts, and the uninstall is given another config.
	f.env = append(f.env, "PATH="+bin+":"+os.Getenv("PATH"))
	srv := f.serve()
	_, isRunning := f.startBlockedCommand(srv)
	srv.kill()
	f.write("other/errand.yaml", "")
	f.run(0, "service", "uninstall", "--config", "other/errand.yaml")
	wantEqual(t, "the service's command runs", isRunning(), false)
	wantEqual(t, "the unit afterwards", f.read(unitFile), "")
}
