package hermestest

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"errand/internal/config"
)

const programArg = "as-hermes"

// Command returns the command that runs this test binary as hermes. Its TestMain must call Main.
func Command() []string {
	self, _ := os.Executable()
	return []string{self, programArg}
}

// Main acts as the hermes program and exits, if this process was started by Command. The gateway repeats each
// prompt, and exits when its home is removed.
func Main() {
	if len(os.Args) < 2 || os.Args[1] != programArg {
		return
	}
	log.SetFlags(0)
	arguments, home := os.Args[2:], Home(os.Getenv("HERMES_HOME"))
	if active := home.Read("active_profile"); arguments[0] == "-p" {
		arguments = arguments[2:]
	} else if active != "" {
		home = home.Profile(active)
	}
	home.write("environment", strings.Join(os.Environ(), "\n"))
	home.write("calls", home.Read("calls")+strings.Join(os.Args[2:], " ")+"\n")
	switch command := strings.Join(arguments, " "); {
	case command == "gateway restart": // Without a service manager, this command becomes the gateway.
		home.Kill()
	case command != "gateway run":
		log.Fatalf("no such command: %s", command)
	case home.Running():
		log.Fatal("a gateway is already running")
	}
	home.runGateway()
	os.Exit(0)
}

func (h Home) runGateway() {
	pid, _ := json.Marshal(object{"pid": os.Getpid(), "kind": "hermes-gateway"})
	h.write("gateway.pid", string(pid))
	env := h.Env()
	if last := h.Read(Crash); last != "" {
		log.Print(last)
		syscall.Exit(1) // With coverage on, os.Exit would print one more line.
	}
	if len(env["API_SERVER_KEY"]) >= 16 && h.Read(Hang) == "" {
		if env["API_SERVER_PORT"] == "" {
			log.Fatal("a test must not use the default port")
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(env["API_SERVER_HOST"], env["API_SERVER_PORT"]))
		if err != nil {
			h.write("gateway_state.json", `{"platforms": {"api_server": {"error_code": "api_server_port_in_use", "error_message": "the port is in use"}}}`)
			fmt.Println(err)
			os.Exit(78)
		}
		go func() { log.Fatal(http.Serve(listener, h.routes())) }()
	}
	for h.Read("gateway.pid") != "" {
		time.Sleep(100 * time.Millisecond)
	}
}

// routes serves the home's profile, and the named profiles under /p. Without multiplexing, the home's profile
// answers under /p too.
func (h Home) routes() http.Handler {
	serverOf := func(h Home) *Server {
		options := Options{Key: h.Env()["API_SERVER_KEY"]}
		if filepath.Base(filepath.Dir(string(h))) == "profiles" {
			options.Model = filepath.Base(string(h))
		}
		return newServer(context.Background(), log.Printf, options)
	}
	routes, own := http.NewServeMux(), serverOf(h)
	routes.Handle("/", own)
	profiles, _ := os.ReadDir(filepath.Join(string(h), "profiles"))
	for _, profile := range profiles {
		server, prefix := own, "/p/"+profile.Name()
		if strings.Contains(h.Read("config.yaml"), "multiplex_profiles: true") {
			server = serverOf(h.Profile(profile.Name()))
		}
		routes.Handle(prefix+"/", http.StripPrefix(prefix, server))
	}
	return routes
}

// Env returns the variables in the home's .env, with a default for the host.
func (h Home) Env() map[string]string {
	env := map[string]string{"API_SERVER_HOST": "127.0.0.1"}
	for line := range strings.Lines(h.Read(".env")) {
		variables, _ := config.ParseDotEnv("", []byte(line)) // Hermes skips a bad line
		maps.Copy(env, variables)
	}
	return env
}
