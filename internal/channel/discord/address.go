package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"errand/internal/channel"
)

// maxCacheEntries is how many entries an idCache holds.
const maxCacheEntries = 4096

// An idCache caches lookups whose results never change. It is cleared when it is full.
type idCache struct {
	mu      sync.Mutex
	entries map[snowflake]snowflake
}

func (c *idCache) get(key snowflake, lookup func() (snowflake, error)) (snowflake, error) {
	c.mu.Lock()
	value, ok := c.entries[key]
	c.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := lookup()
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCacheEntries {
		c.entries = map[snowflake]snowflake{}
	}
	c.entries[key] = value
	return value, nil
}

// A channelInfo describes a Discord channel, which may be a server's channel, a thread or a direct chat.
type channelInfo struct {
	ID   snowflake    `json:"id"`
	Type *channelType `json:"type"` // nil if not known
	// Parent is the channel that holds a thread, or the category that holds a channel.
	Parent snowflake `json:"parent_id"`
}

type channelType int

func (t *channelType) isThread() bool { return t != nil && 10 <= *t && *t <= 12 }

func (s snowflake) channelPath() string { return "/channels/" + s.String() }

// groupAddress returns the address of a channel on a server. It asks Discord for any details that info lacks.
func (c *Channel) groupAddress(ctx context.Context, info channelInfo) (channel.Address, error) {
	parent, err := c.parents.get(info.ID, func() (snowflake, error) {
		if info.Type == nil || info.Type.isThread() && info.Parent == 0 {
			if err := c.getWithRetry(ctx, info.ID.channelPath(), &info); err != nil {
				return 0, err
			}
		}
		if !info.Type.isThread() {
			return 0, nil
		}
		return info.Parent, nil
	})
	switch {
	case err != nil && !channel.IsRefusal(err, channel.Rejected): // A deleted channel must not block other messages.
		return channel.Address{}, fmt.Errorf("look up channel %s: %w", info.ID, err)
	case parent == 0:
		return channel.Address{Chat: info.ID.String(), Group: true}, nil
	}
	return channel.Address{Chat: parent.String(), Thread: info.ID.String(), Group: true}, nil
}

// resolveChannel returns the Discord channel to write to for an address. In a direct chat, Reply holds that
// channel's id. In a group, Reply is the message to quote. Every error is a Refusal.
func (c *Channel) resolveChannel(ctx context.Context, to channel.Address) (snowflake, error) {
	name, isBareID := to.Chat, false
	switch {
	case to.Thread != "":
		name = to.Thread
	case to.Group:
	case to.Reply != "":
		name = to.Reply
	default:
		isBareID = true
	}
	id := parseSnowflake(name)
	if id == 0 {
		return 0, channel.Refuse(channel.Rejected,
			fmt.Errorf("%.64q is not the id of a Discord channel or person; turn on Developer Mode in Discord, and copy the id from its menu", name))
	}
	if !isBareID {
		return id, nil
	}
	id, err := c.targets.get(id, func() (snowflake, error) { return c.findChannelOrPerson(ctx, id) })
	if err != nil {
		return 0, channel.AsRefusal(fmt.Errorf("look up %s: %w", name, err))
	}
	return id, nil
}

// findChannelOrPerson returns the channel with this id. If there is none, it treats id as a person's id and
// opens a direct chat.
func (c *Channel) findChannelOrPerson(ctx context.Context, id snowflake) (snowflake, error) {
	var found channelInfo
	err := c.api.call(ctx, http.MethodGet, id.channelPath(), nil, &found)
	if asAPIError(err).Code == codeUnknownChannel {
		err = c.api.call(ctx, http.MethodPost, "/users/@me/channels", struct {
			Recipient snowflake `json:"recipient_id"`
		}{id}, &found)
	}
	if err == nil && found.ID == 0 {
		err = errors.New("the answer names no channel; check url and any proxy")
	}
	return found.ID, err
}

// A snowflake is a Discord id. Zero means no id. It is a number, so it is safe in a URL path. Newer ids are
// greater.
type snowflake uint64

// parseSnowflake returns zero for text that is not an id.
func parseSnowflake(text string) snowflake {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return snowflake(n)
}

// snowflakeAt returns the smallest id that can be created at time t.
func snowflakeAt(t time.Time) snowflake {
	const epoch, timeShift = 1420070400000, 22
	return snowflake(max(0, t.UnixMilli()-epoch)) << timeShift
}

func (s snowflake) String() string { return strconv.FormatUint(uint64(s), 10) }

func (s snowflake) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *snowflake) UnmarshalText(text []byte) error {
	*s = parseSnowflake(string(text))
	if *s == 0 && string(text) != "0" {
		return errors.New("an id is not a number")
	}
	return nil
}
