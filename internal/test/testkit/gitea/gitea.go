// Package gitea starts a real Gitea on loopback for one test. It is a forge and an OpenID Connect provider.
package gitea

import (
	"bytes"
	_ "embed"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"errand/internal/test/testkit/outside"
)

// Password is the password of every user.
const Password = "gitea-test-password"

//go:embed app.ini
var settings string

var printedToken = regexp.MustCompile(`Access token .* ([0-9a-f]{40})\b`)

// A Server is a Gitea with SQLite that uses no outside network. It is stopped and removed when its test ends.
type Server struct {
	// URL is its address, with no slash at the end. It is also its OpenID Connect issuer.
	URL string

	t           testing.TB
	binary, dir string
	adminToken  string
}

// Start starts a Server whose only user is the administrator. It skips the test without outside programs.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, binary: outside.Gitea(t), dir: t.TempDir()}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	address := free.Addr().String()
	free.Close()
	s.URL = "http://" + address

	_, port, _ := net.SplitHostPort(address)
	s.check(os.WriteFile(filepath.Join(s.dir, "app.ini"), []byte(strings.ReplaceAll(settings, "${PORT}", port)), 0o600))
	s.serve(address)
	s.createAdmin()
	return s
}

// serve starts the web server, which creates the database, and waits until it accepts connections.
func (s *Server) serve(address string) {
	s.t.Helper()
	var log bytes.Buffer
	server := s.command("web")
	server.Stdout, server.Stderr = &log, &log
	s.check(server.Start())
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = server.Process.Kill()
		<-exited
		if s.t.Failed() {
			s.t.Logf("Gitea's log:\n%s", &log)
		}
	})

	// Gitea logs its address before it listens, so only a connection shows that it is ready.
	for deadline := time.After(time.Minute); ; {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return
		}
		select {
		case <-exited:
			s.t.Fatalf("Gitea did not start: %v", server.ProcessState)
		case <-deadline:
			s.t.Fatal("Gitea did not start within a minute")
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *Server) createAdmin() {
	s.t.Helper()
	output, err := s.command("admin", "user", "create", "--admin", "--access-token",
		"--username", "administrator", "--email", "administrator@example.com", "--password", Password).CombinedOutput()
	token := printedToken.FindSubmatch(output)
	if err != nil || token == nil {
		s.t.Fatalf("create Gitea's administrator: %v\n%s", err, output)
	}
	s.adminToken = string(token[1])
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, append([]string{"--work-path", s.dir, "--config", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + filepath.Dir(s.binary) + ":/usr/bin:/bin"}
	cmd.WaitDelay = 5 * time.Second // A leftover git process may keep the output open.
	return cmd
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
