// Package postgres starts a real PostgreSQL server on loopback for one test.
package postgres

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"errand/internal/test/testkit/outside"
)

// A Server is a PostgreSQL server with normal durability settings. It is stopped and removed when its test
// ends.
type Server struct {
	// Address is its host and port, which stay the same across a restart.
	Address string

	t         testing.TB
	bin, dir  string
	process   *exec.Cmd
	databases atomic.Int32
}

// Start starts a Server, which makes the test a slow one. It skips the test if PostgreSQL is neither on the PATH
// nor in Debian's folder for it.
func Start(t testing.TB) *Server {
	t.Helper()
	outside.Slow(t)
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		outside.Skip(t, "needs PostgreSQL's initdb")
	}
	s := &Server{t: t, bin: filepath.Dir(found[0])}
	var err error
	s.dir, err = os.MkdirTemp("", "postgres") // The user nobody cannot enter t.TempDir.
	s.check(err)
	t.Cleanup(func() {
		s.Crash()
		os.RemoveAll(s.dir)
	})
	s.check(chownToServerUser(s.dir))
	s.run("initdb", "--no-sync", "--auth=trust", "--username=errand", "--encoding=UTF8", "--locale=C", s.dir)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.Address = free.Addr().String()
	free.Close()
	s.Resume()
	return s
}

// Database creates an empty database, and returns its URL. Like most real databases, it sorts text by a
// language's rules and not by bytes.
func (s *Server) Database() string {
	s.t.Helper()
	name := "test" + strconv.Itoa(int(s.databases.Add(1)))
	s.run("createdb", "--maintenance-db="+s.url("postgres"), "--template=template0", "--locale-provider=icu", "--icu-locale=en", name)
	return s.url(name)
}

// SQL runs statements in the database at url. It returns their rows as lines, with | between the columns.
func (s *Server) SQL(url, statements string) string {
	s.t.Helper()
	psql := s.command("psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", url)
	psql.Stdin = strings.NewReader(statements)
	output, err := psql.CombinedOutput()
	if err != nil {
		s.t.Fatalf("psql: %v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://errand@%s/%s?sslmode=disable", s.Address, database)
}

// PID returns the id of the server's main process. Its children serve the connections.
func (s *Server) PID() int { return s.process.Process.Pid }

// Stop shuts the server down cleanly, as for a restart.
func (s *Server) Stop() { s.stop("fast") }

// Crash ends the server with no checkpoint, so that it must recover from its log.
func (s *Server) Crash() { s.stop("immediate") }

func (s *Server) stop(mode string) {
	s.t.Helper()
	if s.process != nil {
		s.run("pg_ctl", "stop", "--no-wait", "--mode="+mode, "--pgdata="+s.dir)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Resume starts a stopped server, and waits until it accepts connections.
func (s *Server) Resume() {
	s.t.Helper()
	_, port, _ := net.SplitHostPort(s.Address)
	server := s.command("postgres", "-D", s.dir, "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "max_connections=200")
	log, err := server.StderrPipe()
	s.check(err)
	s.check(server.Start())
	var output strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fmt.Fprintln(&output, lines.Text())
		if strings.Contains(lines.Text(), "ready to accept connections") {
			s.process = server
			go io.Copy(io.Discard, log) //nolint:errcheck // The copy ends when the server exits.
			return
		}
	}
	s.t.Fatalf("PostgreSQL did not start: %v\n%s", server.Wait(), &output)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"LC_ALL=C"}, unprivileged()
	return cmd
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
