package hermes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/openai"
	"errand/internal/config"
	"errand/internal/text/redact"
)

// probeTimeout limits the checks of one address.
const probeTimeout = 10 * time.Second

// The errors of a probe, in addition to openai.ErrUnreachable.
var (
	errNotHermes    = errors.New("what answers is not Hermes")
	errWrongKey     = errors.New("the key is refused")
	errWrongProfile = errors.New("another profile answers")
)

// A connection is a gateway that has accepted the key and answered as the right profile.
type connection struct {
	endpoint *openai.Client
	local    bool
	secrets  *redact.Redactor

	address, version, model string
	features                features
	api                     string
}

// features are the capabilities that a gateway lists. Most are booleans.
type features map[string]json.RawMessage

func (f features) has(name string) bool { return string(f[name]) == "true" }

func (f features) bestAPI() string {
	if f.has("run_submission") && f.has("run_events_sse") && f.has("run_status") && f.has("run_stop") {
		return Runs
	}
	return f.withoutRuns()
}

func (f features) withoutRuns() string {
	if f.has("responses_streaming") {
		return Responses
	}
	return Chat
}

// matchesApprovalIDs reports whether the gateway uses the request_id of an answer. There is no flag for that,
// but every release that lists runs_idempotency does.
func (f features) matchesApprovalIDs() bool { return f["runs_idempotency"] != nil }

// A finder locates the gateway. Only its repair methods change anything.
type finder struct {
	settings       Settings
	client, direct *http.Client
	port           int // used if a profile configures no port
}

func newFinder(settings Settings, client *http.Client) *finder {
	f := &finder{settings: settings, client: client, direct: client, port: defaultPort}
	// A local gateway may listen on any address of this machine, and its key must not go to a proxy. A new
	// connection each time is cheap, and shows whether the gateway died before or after it got the prompt.
	if transport, ok := cmp.Or(client.Transport, http.DefaultTransport).(*http.Transport); ok {
		transport = transport.Clone()
		transport.Proxy, transport.DisableKeepAlives = nil, true
		f.direct = &http.Client{Transport: transport}
	}
	return f
}

// installation returns the Hermes on this machine, or nil if the settings refer to a remote Hermes.
func (f *finder) installation() (*installation, error) {
	inst, err := readInstallation(f.settings)
	switch key := string(f.settings.Key); {
	case f.settings.URL != "" && (err != nil || !inst.hasAddress(f.settings.URL, f.port) || key != "" && key != inst.selected.key):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return inst, nil
}

// find connects to the gateway of the installation, or to the remote gateway if the installation is nil.
func (f *finder) find(ctx context.Context, inst *installation) (conn *connection, err error) {
	if inst == nil {
		return f.findRemote(ctx)
	}
	secrets := inst.secrets(f.settings)
	for _, base := range inst.baseURLs(f.port) {
		conn, failure := f.probe(ctx, base, inst.key(f.settings), f.direct, inst.isProfile)
		if failure == nil {
			conn.local, conn.secrets = true, secrets
			return conn, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, mask(secrets, err)
}

func (f *finder) findRemote(ctx context.Context) (*connection, error) {
	base, err := url.Parse(f.settings.URL)
	if problem := config.CheckURL(f.settings.URL); problem != "" || err != nil {
		return nil, fmt.Errorf("use HERMES_BRIDGE_API_BASE_URL: %s", problem) // A url from the config was validated earlier.
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/v1")
	key, name := string(f.settings.Key), f.settings.Profile
	anyProfile := name == "" || name == defaultProfile
	isProfile := func(model string) bool { return anyProfile || model == name }

	conn, err := f.probe(ctx, base.String(), key, f.client, isProfile)
	if err != nil && !anyProfile && !errors.Is(err, openai.ErrUnreachable) {
		if shared, failure := f.probe(ctx, base.JoinPath("p", name).String(), key, f.client, isProfile); failure == nil {
			conn, err = shared, nil
		}
	}
	secrets := redact.New(key)
	switch {
	case err == nil:
		conn.secrets = secrets
		return conn, nil
	case errors.Is(err, errWrongKey):
		err = fmt.Errorf("%w; set this agent's key to the API_SERVER_KEY of that Hermes's profile", err)
	case errors.Is(err, errWrongProfile):
		err = fmt.Errorf("%w; give the profile's own address as this agent's url, and remove its profile", err)
	default:
		err = fmt.Errorf("%w; check this agent's url, and that hermes gateway runs there with its API server on", err)
	}
	return nil, mask(secrets, err)
}

// probe checks one address. It sends the key only after /health has shown that Hermes answers there.
func (f *finder) probe(ctx context.Context, base, key string, client *http.Client, isProfile func(model string) bool) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	u, err := url.Parse(base)
	if err != nil {
		return nil, fmt.Errorf("reach Hermes: %s is not a host; correct it", hostVariable)
	}
	conn := &connection{address: u.Scheme + "://" + u.Host + "/" + strings.TrimPrefix(u.Path, "/")}
	conn.address = strings.TrimSuffix(conn.address, "/")
	fail := func(kind error, cause string) error {
		return agent.Mark(fmt.Errorf("reach Hermes at %s: %s", conn.address, cause), kind)
	}

	var health struct{ Platform, Version string }
	err = openai.NewClient(base, "", probeTimeout, client).Get(ctx, "/health", &health)
	switch status := openai.Status(err); {
	case errors.Is(err, openai.ErrUnreachable):
		return nil, fail(openai.ErrUnreachable, causeOf(err))
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		if f.settings.URL == "" { // A configured URL may be a proxy that requires the key for /health too.
			return nil, fail(errNotHermes, errNotHermes.Error())
		}
	case status >= http.StatusInternalServerError, errors.Is(err, agent.ErrCutOff):
		return nil, fail(errNotHermes, "it gives no proper answer: "+causeOf(err))
	case health.Platform != defaultModel:
		return nil, fail(errNotHermes, errNotHermes.Error())
	}

	conn.endpoint, conn.version = openai.NewClient(u.JoinPath("v1").String(), key, f.settings.IdleTimeout, client), excerpt(health.Version)
	models, err := conn.endpoint.Models(ctx)
	switch status := openai.Status(err); {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, fail(errWrongKey, errWrongKey.Error())
	case err != nil:
		return nil, fail(errNotHermes, causeOf(err))
	case len(models) == 0:
		return nil, fail(errNotHermes, "it lists no model")
	case !isProfile(models[0]):
		return nil, fail(errWrongProfile, fmt.Sprintf("it answers as %q, which is another profile", models[0]))
	}

	var capabilities struct{ Features features }
	if err := conn.endpoint.Get(ctx, "/capabilities", &capabilities); err != nil && openai.Status(err) != http.StatusNotFound {
		return nil, fail(errNotHermes, causeOf(err))
	}
	conn.model, conn.features, conn.api = models[0], capabilities.Features, f.settings.API
	if conn.api == Auto {
		conn.api = conn.features.bestAPI()
	}
	return conn, nil
}
