package channel

import (
	"context"
	"sync"
	"time"
)

// tokenRenewalMargin is how long before its expiry a token is renewed.
const tokenRenewalMargin = 5 * time.Minute

// A TokenCache holds an access token that expires. The zero value is ready to use, and it is safe for concurrent use.
type TokenCache struct {
	once sync.Once
	// lock is a channel, so that a caller can stop waiting for it.
	lock    chan struct{}
	token   string
	renewAt time.Time
}

// Get returns the token. It calls logIn first if the token is about to expire, or equals rejected.
func (c *TokenCache) Get(ctx context.Context, rejected string, logIn func(context.Context) (string, time.Duration, error)) (string, error) {
	c.once.Do(func() { c.lock = make(chan struct{}, 1) })
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if c.token != rejected && time.Now().Before(c.renewAt) {
		return c.token, nil
	}
	token, lifetime, err := logIn(ctx)
	if err != nil {
		return "", err
	}
	c.token, c.renewAt = token, time.Now().Add(lifetime-tokenRenewalMargin)
	return token, nil
}
