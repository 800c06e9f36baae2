package hermes

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
)

// The variables that set up Hermes's API server.
const (
	enabledVariable = "API_SERVER_ENABLED"
	hostVariable    = "API_SERVER_HOST"
	portVariable    = "API_SERVER_PORT"
	keyVariable     = "API_SERVER_KEY"
	modelVariable   = "API_SERVER_MODEL_NAME"
)

const (
	defaultHost  = "127.0.0.1"
	defaultPort  = 8642
	defaultModel = "hermes-agent"
	// minKeyLength is the shortest key with which Hermes opens its port.
	minKeyLength = 16
)

// A profile holds the API server settings of a home. A setting that is not configured has its zero value.
type profile struct {
	home
	host, key, model string
	port             int

	enabled    bool // the .env turns the API server on
	disabled   bool // config.yaml turns the API server off, which nothing can override
	multiplex  bool // its gateway serves the named profiles too
	standalone bool // the profile has its own gateway despite multiplexing
	secrets    []string
}

// A serverBlock is the API server's part of config.yaml.
type serverBlock struct {
	Enabled *bool        `yaml:"enabled"`
	Host    string       `yaml:"host"`
	Port    string       `yaml:"port"`
	Key     string       `yaml:"key"`
	Model   string       `yaml:"model_name"`
	Extra   *serverBlock `yaml:"extra"`
}

type platforms struct {
	Server *serverBlock `yaml:"api_server"`
}

type configFile struct {
	Platforms platforms `yaml:"platforms"`
	Gateway   struct {
		Server     *serverBlock `yaml:"api_server"`
		Platforms  platforms    `yaml:"platforms"`
		Multiplex  bool         `yaml:"multiplex_profiles"`
		Standalone bool         `yaml:"standalone"`
	} `yaml:"gateway"`
}

// readProfile resolves each setting as Hermes does: the .env, then the environment, then config.yaml.
func readProfile(h home) (*profile, error) {
	text, err := readFile(h.path(".env"))
	if err != nil {
		return nil, fmt.Errorf("read Hermes's settings: %w; make the file readable, or set this agent's url and key", err)
	}
	var file configFile
	data, _ := readFile(h.path("config.yaml"))
	if yaml.UnmarshalWithOptions(data, &file, yaml.AllowDuplicateMapKey()) != nil {
		file = configFile{} // Hermes also ignores an invalid file. The error might quote a secret.
	}
	block := merge(file.Platforms.Server, file.Gateway.Platforms.Server, file.Gateway.Server)
	variables := parseDotEnv(string(text)).variables()
	resolve := func(name, configured string) string {
		value, set := variables[name]
		if !set {
			value = getenv(name)
		}
		return strings.TrimSpace(cmp.Or(value, expand(configured, variables)))
	}

	p := &profile{
		home: h, host: resolve(hostVariable, block.Host), key: resolve(keyVariable, block.Key), model: resolve(modelVariable, block.Model),
		disabled: block.Enabled != nil && !*block.Enabled, multiplex: file.Gateway.Multiplex, standalone: file.Gateway.Standalone,
	}
	if port, err := strconv.ParseUint(resolve(portVariable, block.Port), 10, 16); err == nil {
		p.port = int(port)
	}
	switch strings.ToLower(variables[enabledVariable]) {
	case "true", "1", "yes":
		p.enabled = true
	}
	variables[keyVariable] = p.key
	for name, value := range variables {
		if kind := name[strings.LastIndexByte(name, '_')+1:]; usableKey(value) && (kind == "KEY" || kind == "TOKEN" || kind == "SECRET" || kind == "PASSWORD") {
			p.secrets = append(p.secrets, value)
		}
	}
	return p, nil
}

// merge takes each setting from the first block that has it.
func merge(blocks ...*serverBlock) (merged serverBlock) {
	for _, b := range blocks {
		if b != nil {
			extra := merge(b.Extra)
			merged = serverBlock{
				Enabled: cmp.Or(merged.Enabled, b.Enabled),
				Host:    cmp.Or(merged.Host, extra.Host, b.Host),
				Port:    cmp.Or(merged.Port, extra.Port, b.Port),
				Key:     cmp.Or(merged.Key, extra.Key, b.Key),
				Model:   cmp.Or(merged.Model, extra.Model, b.Model),
			}
		}
	}
	return merged
}

// usableKey reports whether Hermes accepts this key. It does not open its port otherwise.
func usableKey(key string) bool {
	lower := strings.ToLower(key)
	return len(key) >= minKeyLength && (!strings.HasPrefix(lower, "your_") || !strings.HasSuffix(lower, "_here"))
}

// address returns the host and port of the profile's own listener. port is the default port.
func (p *profile) address(port int) string {
	host := cmp.Or(strings.Trim(p.host, "[]"), defaultHost)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		host = defaultHost
		if ip.Is6() {
			host = "::1"
		}
	}
	return net.JoinHostPort(host, strconv.Itoa(cmp.Or(p.port, port)))
}
