package feishu

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	// maxPingInterval is shorter than the two minutes that Feishu usually asks for, so that a dead connection
	// is noticed sooner.
	maxPingInterval = 30 * time.Second
	readTimeout     = 2*maxPingInterval + 10*time.Second
)

// The payloads of an acknowledgement.
const (
	ackOK = `{"code":200}`
	// ackClick also holds "{}" in base64, which leaves the clicked card unchanged.
	ackClick  = `{"code":200,"data":"e30="}`
	ackFailed = `{"code":500}`
)

// A connection is one WebSocket to Feishu.
type connection struct {
	*socket.Conn
	serviceID    uint64
	pingInterval atomic.Int64
}

// A clientConfig arrives with the connection's address, and may arrive again with any pong.
type clientConfig struct {
	PingInterval int32 // in seconds
}

// dial asks Feishu for an address and connects to it. The address holds a ticket, so errors leave it out.
func (c *Channel) dial(ctx context.Context) (*connection, error) {
	var response struct {
		Data struct {
			URL          string
			ClientConfig clientConfig
		}
	}
	credentials := struct{ AppID, AppSecret string }{c.api.appID, c.api.secret}
	if err := c.api.do(ctx, "/callback/ws/endpoint", channel.Request{JSON: credentials}, &response); err != nil {
		return nil, err
	}
	address, err := url.Parse(response.Data.URL)
	if err != nil || address.Scheme != "wss" && (address.Scheme != "ws" || strings.HasPrefix(strings.ToLower(c.api.baseURL), "https:")) {
		return nil, errors.New("the answer has no secure address to connect to; check url")
	}
	ws, err := socket.Dial(ctx, response.Data.URL, socket.Options{Client: c.client, Log: c.log, MaxFrame: maxFrameBytes, Binary: true})
	if err != nil {
		return nil, explainHandshake(err)
	}
	conn := &connection{Conn: ws}
	conn.serviceID, _ = strconv.ParseUint(address.Query().Get("service_id"), 10, 31)
	conn.pingInterval.Store(int64(maxPingInterval))
	conn.configure(response.Data.ClientConfig)
	return conn, nil
}

// explainHandshake returns the error code that Feishu puts in the header of a refused handshake, or else err.
func explainHandshake(err error) error {
	if refused, ok := errors.AsType[*socket.HandshakeError](err); ok {
		for _, name := range []string{"Handshake-Autherrcode", "Handshake-Status"} {
			if code, _ := strconv.Atoi(refused.Header.Get(name)); code != 0 {
				return apiError{code, refused.Header.Get("Handshake-Msg")}
			}
		}
	}
	return err
}

func (c *connection) configure(config clientConfig) {
	if config.PingInterval > 0 {
		c.pingInterval.Store(int64(min(time.Duration(config.PingInterval)*time.Second, maxPingInterval)))
	}
}

// keepAlive pings until the connection ends.
func (c *connection) keepAlive() error {
	ping := newPing(c.serviceID)
	for {
		if err := c.Write(ping.marshal()); err != nil || !c.Sleep(time.Duration(c.pingInterval.Load())) {
			return err
		}
	}
}

// acknowledge answers the event whose last frame is f. If the write fails, Feishu sends the event again.
func (c *connection) acknowledge(f frame, arrived time.Time, payload string) {
	f.headers = append(slices.Clip(f.headers), header{"biz_rt", strconv.FormatInt(time.Since(arrived).Milliseconds(), 10)})
	f.payload = []byte(payload)
	_ = c.Write(f.marshal())
}
