package forge

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
)

// minTokenLife is how long a token must still last when it is handed out. That covers a large push.
const minTokenLife = 15 * time.Minute

// A githubApp signs in as an App, and gets a token for each repository.
type githubApp struct {
	client *client
	id     string
	key    config.Secret

	mu     sync.Mutex
	tokens map[string]installationToken
}

type installationToken struct {
	Token   string
	Expires time.Time `json:"expires_at"`
}

type installation struct {
	ID          int64
	Permissions struct {
		Contents, Issues string
		Pulls            string `json:"pull_requests"`
	}
}

// parsePrivateKey returns nil unless text is an RSA key in PEM. Its line breaks may be written as \n.
func parsePrivateKey(text config.Secret) *rsa.PrivateKey {
	block, _ := pem.Decode([]byte(strings.ReplaceAll(string(text), `\n`, "\n")))
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // After an error there is no key.
	key, _ := parsed.(*rsa.PrivateKey)
	return key
}

// call makes a request as the App itself, with a new JWT. GitHub allows it ten minutes, and its clock may differ.
func (a *githubApp) call(ctx context.Context, r request, result any) error {
	now, encode := a.client.Now(), base64.RawURLEncoding.EncodeToString
	claims := struct {
		Issuer   string `json:"iss"`
		IssuedAt int64  `json:"iat"`
		Expires  int64  `json:"exp"`
	}{a.id, now.Add(-time.Minute).Unix(), now.Add(5 * time.Minute).Unix()}
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode([]byte(channel.EncodeJSON(claims)))
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, parsePrivateKey(a.key), crypto.SHA256, digest[:])
	if err != nil {
		return fmt.Errorf("sign with private_key: %w", err)
	}
	response, err := a.client.doWithToken(ctx, r, signed+"."+encode(signature))
	if response.Status == http.StatusUnauthorized {
		return channel.Refuse(channel.Unavailable, errors.New("GitHub does not accept the App; check app_id, private_key and this machine's clock"))
	} else if err != nil {
		return err
	}
	return a.client.decode(response, result)
}

func (a *githubApp) login(ctx context.Context) (string, error) {
	var app struct{ Slug string }
	err := a.call(ctx, request{path: "/app"}, &app)
	return app.Slug + "[bot]", err
}

func (a *githubApp) installation(ctx context.Context, repo string) (found installation, err error) {
	if err = a.call(ctx, restGet(repo, "/installation"), &found); errors.Is(err, errNotFound) {
		err = channel.Refuse(channel.Unavailable, fmt.Errorf("the App is not installed on %s; install it from its settings page", repo))
	}
	return found, err
}

func (a *githubApp) canPush(ctx context.Context, repo string) (bool, error) {
	found, err := a.installation(ctx, repo)
	if p := found.Permissions; err == nil && (p.Issues != "write" || p.Pulls != "write") {
		err = errors.New(`the App needs the permissions "Issues" and "Pull requests", to read and write`)
	}
	return found.Permissions.Contents == "write", err
}

// token returns a token that works for this repository alone.
func (a *githubApp) token(ctx context.Context, repo string) (string, error) {
	a.mu.Lock()
	token := a.tokens[repo]
	a.mu.Unlock()
	if token.Expires.Sub(a.client.Now()) > minTokenLife {
		return token.Token, nil
	}
	found, err := a.installation(ctx, repo)
	if err != nil {
		return "", err
	}
	_, name, _ := strings.Cut(repo, "/")
	scope := struct {
		Repositories []string `json:"repositories"`
	}{[]string{name}}
	if err := a.call(ctx, request{method: http.MethodPost, path: fmt.Sprintf("/app/installations/%d/access_tokens", found.ID), body: scope}, &token); err != nil {
		return "", err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens[repo] = token
	return token.Token, nil
}
