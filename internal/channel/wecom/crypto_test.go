package wecom

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"errand/internal/test/testkit/outside"
)

// The first two vectors are Tencent's published samples, and the third was made by its Node SDK.
const (
	sampleToken = "QDG6eK"
	sampleKey   = "jWmYm7qr5nMoAUwZRjGtBxmz3KA1tkAj3ykkR6q2B2C"
)

var vectors = []struct{ timestamp, nonce, ciphertext, signature, plain, sha256 string }{
	{
		timestamp: "1409659589", nonce: "263014780", signature: "5c45ff5e21c57e6ad56bac8758b79b1d9ac89fd3",
		ciphertext: "P9nAzCzyDtyTWESHep1vC5X9xho/qYX3Zpb4yKa9SKld1DsH3Iyt3tP3zNdtp+4RPcs8TgAE7OaBO+FZXvnaqQ==",
		plain:      `1616140317555161061`,
	},
	{
		timestamp: "1409659813", nonce: "1372623149", signature: "477715d11cdb4164915debcba66cb864d751f3e6",
		ciphertext: "RypEvHKD8QQKFhvQ6QleEB4J58tiPdvo+rtK1I9qca6aM/wvqnLSV5zEPeusUiX5L5X/0lWfrf0QADHHhGd3QczcdCUpj911L3vg3W/sYYvuJTs3TUUkSUXxaccAS0qhxchrRYt66wiSpGLYL42aM6A8dTT+6k4aSknmPj48kzJs8qLjvd4Xgpue06DOdnLxAUHzM6+kDZ+HMZfJYuR+LtwGc2hgf5gsijff0ekUNXZiqATP7PF5mZxZ3Izoun1s4zG4LUMnvw2r+KqCKIw+3IQH03v+BCA9nMELNqbSf6tiWSrXJB3LAVGUcallcrw8V2t9EL4EhzJWrQUax5wLVMNS0+rUPA3k22Ncx4XXZS9o0MBH27Bo6BpNelZpS+/uh9KsNlY6bHCmJU9p8g7m3fVKn28H3KDYA5Pl/T8Z1ptDAVe0lXdQ2YoyyH2uyPIGHBZZIs2pDBS8R07+qN+E7Q==",
		sha256:     "62f23e2db9188b2883215b599af3d8ffcaa3fae68770c8f84529cfc560683f32",
	},
	{
		timestamp: "1700000000", nonce: "12345", signature: "21a8a222a1f3147f3310491aa5c5f4b6ee6a404d",
		ciphertext: "UGrhDQBl6FRiPQsou55Q6sTPPNHymIh181/i2ZjZ8EwpYQSvfRMd40nqigf4AS7t6ziJFr/yZEHdWGyV/hy6V21Aok4XW4qqbPpA3BrDvUhzwQnI1J1A8yaaaYec4V+L",
		plain:      `{"msgtype":"stream","stream":{"id":"s1","finish":true,"content":"你好"}}`,
	},
}

func mustKey(t testing.TB) aesKey {
	key, err := parseKey(sampleKey)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestCryptoVectors(t *testing.T) {
	t.Parallel()
	for i, v := range vectors {
		if got := sign(sampleToken, v.timestamp, v.nonce, v.ciphertext); got != v.signature {
			t.Errorf("vector %d is signed %s", i, got)
		}
		plain, err := mustKey(t).decrypt(v.ciphertext)
		if err != nil || v.plain != "" && string(plain) != v.plain || v.sha256 != "" && fmt.Sprintf("%x", sha256.Sum256(plain)) != v.sha256 {
			t.Errorf("vector %d opens as %q, %v", i, plain, err)
		}
	}
}

func TestCryptoAgreesWithTencentSDK(t *testing.T) {
	t.Parallel()
	node, modules := outside.Node(t), outside.NodeModules(t)
	if !outside.Isolate(t) {
		return
	}
	type signed struct {
		Encrypt   string `json:"encrypt"`
		Signature string `json:"signature"`
	}
	const timestamp, nonce = "1700000000", "9Zx"
	key, text := mustKey(t), func(i int) string { return "你" + strings.Repeat("x", i) }
	ours := make([]signed, 2*paddingBlockSize) // every length of padding
	for i := range ours {
		ciphertext := key.encrypt([]byte(text(i)))
		ours[i] = signed{ciphertext, sign(sampleToken, timestamp, nonce, ciphertext)}
	}
	input, _ := json.Marshal(ours)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, "testdata/crypto.mjs", modules, sampleToken, sampleKey, timestamp, nonce)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"HOME=" + t.TempDir()}, bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	var theirs []signed
	if err != nil || json.Unmarshal(output, &theirs) != nil || len(theirs) != len(ours) {
		t.Fatalf("%v: %s", err, output)
	}
	for i, s := range theirs {
		plain, err := key.decrypt(s.Encrypt)
		if err != nil || string(plain) != "re: "+text(i) || s.Signature != sign(sampleToken, timestamp, nonce, s.Encrypt) {
			t.Errorf("%+v opens as %q, %v", s, plain, err)
		}
	}
}

func FuzzDecrypt(f *testing.F) {
	for _, v := range vectors {
		f.Add(v.ciphertext)
	}
	key := mustKey(f)
	f.Fuzz(func(t *testing.T, s string) {
		if plain, err := key.decrypt(s); err == nil && len(plain) >= len(s) {
			t.Errorf("%d bytes opened as %d", len(s), len(plain))
		}
		if plain, err := key.decrypt(key.encrypt([]byte(s))); err != nil || string(plain) != s {
			t.Errorf("came back as %q, %v", plain, err)
		}
	})
}
