package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
)

const (
	cardPath    = ".well-known/agent-card.json"
	maxCardSize = 1 << 20
)

// A remote is a client for the agent that a card describes.
type remote struct {
	*a2aclient.Client
	name    string
	streams bool
}

// A card has the fields of an agent's card that Errand needs, so that a fault in the others does no harm.
type card struct {
	Name                string
	Capabilities        struct{ Streaming bool }
	SupportedInterfaces []sdk.AgentInterface
}

// connect reads the agent's card. Each turn does so, because the agent may have been updated.
func (a *Agent) connect(ctx context.Context) (*remote, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	httpClient := a.newHTTPClient()
	address, err := url.Parse(a.settings.URL)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(address.Path, ".json") {
		address = address.JoinPath(cardPath)
	}
	c, err := readCard(ctx, httpClient, address)
	if err != nil {
		return nil, wrap("read the agent's card", err)
	}
	i := slices.IndexFunc(c.SupportedInterfaces, isSupported)
	if i < 0 {
		return nil, errors.New("the agent's card offers no A2A 1.x over JSONRPC or HTTP+JSON; if the agent speaks 0.3, update its A2A library")
	}
	chosen := c.SupportedInterfaces[i]
	if a.settings.Endpoint != "" {
		chosen.URL = a.settings.Endpoint
	} else if chosen.URL, err = resolveEndpoint(address, chosen.URL); err != nil {
		return nil, err
	}
	client, err := a2aclient.NewFromEndpoints(ctx, []*sdk.AgentInterface{&chosen},
		a2aclient.WithDefaultsDisabled(), a2aclient.WithJSONRPCTransport(httpClient), a2aclient.WithRESTTransport(httpClient))
	return &remote{client, c.Name, c.Capabilities.Streaming}, err
}

func readCard(ctx context.Context, httpClient *http.Client, address *url.URL) (c card, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return c, err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return c, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return c, newStatusError(response)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxCardSize))
	if err == nil && json.Unmarshal(data, &c) != nil {
		err = fmt.Errorf("%s is not a JSON card of up to %d MiB; check this agent's url", address.Path, maxCardSize>>20)
	}
	return c, err
}

func isSupported(offer sdk.AgentInterface) bool {
	return strings.HasPrefix(string(offer.ProtocolVersion), "1.") &&
		(offer.ProtocolBinding == sdk.TransportProtocolJSONRPC || offer.ProtocolBinding == sdk.TransportProtocolHTTPJSON)
}

// resolveEndpoint returns the address that a card names, on the server that the card came from. A card must not
// send the key and the prompts elsewhere. Behind a proxy or in a container, it often names its server wrongly.
func resolveEndpoint(cardAddress *url.URL, named string) (string, error) {
	endpoint, err := cardAddress.Parse(named)
	if err != nil {
		return "", fmt.Errorf("the agent's card names the invalid address %.200q; set this agent's endpoint", named)
	}
	host := endpoint.Hostname()
	ip := net.ParseIP(host)
	if !strings.EqualFold(host, cardAddress.Hostname()) && host != "localhost" && !ip.IsLoopback() && !ip.IsUnspecified() {
		return "", fmt.Errorf("the agent's card names another server; if you trust it, set this agent's endpoint to %.200q", named)
	}
	endpoint.Scheme, endpoint.User, endpoint.Host = cardAddress.Scheme, cardAddress.User, cardAddress.Host
	return endpoint.String(), nil
}
