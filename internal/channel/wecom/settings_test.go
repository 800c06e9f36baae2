package wecom_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"errand/internal/channel/wecom"
	"errand/internal/channel/wecom/wecomtest"
	"errand/internal/config"
)

func TestSettings(t *testing.T) {
	t.Parallel()
	const (
		bot      = "kind: wecom, bot_id: b, "
		callback = "token: " + wecomtest.Token + ", aes_key: " + wecomtest.AESKey
	)
	kinds := config.Kinds{
		Agents:   map[string]func() any{"echo": func() any { return &struct{}{} }},
		Channels: map[string]func() any{"wecom": func() any { return wecom.Defaults() }},
	}
	for keys, says := range map[string]string{
		wecomtest.Keys("wecom.test"):                            "",
		wecomtest.NewCallbackServer("").Keys("wecom.test"):      "",
		bot + "secret: s":                                       "",
		bot + "mode: callback, " + callback:                     "",
		bot + "mode: connection":                                "secret is needed",
		bot + callback:                                          "add mode: callback",
		bot + "mode: webhook, secret: s":                        "callback",
		bot + `secret: s, url: "https://wecom.test"`:            "url",
		bot + "mode: callback, token: t0ken, aes_key: short":    "43 characters",
		bot + "mode: callback, aes_key: " + wecomtest.AESKey:    "token is needed",
		bot + `mode: callback, url: "ws://a.test", ` + callback: "url",
	} {
		file := filepath.Join(t.TempDir(), "errand.yaml")
		must(t, os.WriteFile(file, []byte("channels: {work: {agent: echo, "+keys+"}}"), 0o600))
		if _, err := config.Load(file, kinds); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%s gave %v", keys, err)
		}
	}
}
