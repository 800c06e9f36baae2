package qc

import (
	"strings"
	"testing"
)

func TestMasking(t *testing.T) {
	m := newMasker([]string{"from the/config"}, map[string]string{
		"SHOP_API_KEY": "opensesame", "PGPASSWORD": "swordfish", "HTTPS_PROXY": "http://me:letmein@proxy",
		"MAX_TOKENS": "1000000", "KEY_FILE": "/etc/shop", "PWD": "/srv/shop",
	})
	filler := strings.Repeat("x1", 18)
	pem := func(edge string) string { return "-----" + edge + " RSA PRIVATE KEY-----" }
	for text, want := range map[string]string{
		"from the/config, from+the%2Fconfig":                          "[secret], [secret]",
		"opensesame swordfish letmein":                                "[secret] [secret] [secret]",
		`curl --api-key abcdefgh --token --quietly`:                   `curl --api-key [secret] --token --quietly`,
		`["login","--token","abcdefgh"]`:                              `["login","--token","[secret]"]`,
		"DB_PASSWORD=hunter22 next":                                   "DB_PASSWORD=[secret] next",
		`{"apiKey": "two \"words\"", "token": 1234567}`:               `{"apiKey": "[secret]", "token": 1234567}`,
		`{"body":"{\"secret\":\"abcdefgh\"}"}`:                        `{"body":"{\"secret\":\"[secret]\"}"}`,
		`{"url":"http://h/?access_token=abcdefgh&a=1"}`:               `{"url":"http://h/?access_token=[secret]&a=1"}`,
		`{"prompt":"Password:","user":"somebody"}`:                    `{"prompt":"Password:","user":"somebody"}`,
		`{"Cookie":["id=abcdefgh"]}`:                                  `{"Cookie":["[secret]"]}`,
		"password = 'two words'":                                      "password = '[secret]'",
		"Authorization: Basic dXNlcjpwYXNz\r\nHost: h":                "Authorization: [secret]\r\nHost: h",
		"sent Bearer " + filler:                                       "sent Bearer [secret]",
		"postgres://me:p@ss@db/shop":                                  "postgres://me:[secret]@db/shop",
		"a sk-" + filler + " b ghp_" + filler:                         "a [secret] b [secret]",
		"/bot123456:AA" + filler + "/send":                            "/bot[secret]/send",
		"AKIA" + strings.Repeat("Z", 16):                              "[secret]",
		"eyJ" + filler + "." + filler + "." + filler:                  "[secret]",
		"a\n" + pem("BEGIN") + "\nMIIE+/\nAA==\n" + pem("END") + "\n": "a\n[secret]\n",
		`"` + pem("BEGIN") + `\nMIIE\" cut off"`:                      `"[secret]\" cut off"`,
		"caf\xe9 token=abcdefgh":                                      "caf\xe9 token=[secret]",
	} {
		if got := m.mask(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	const ordinary = "--- PASS: TestSomething\n" + `{"key": "ctrl+enter", "input_tokens": 1000000} /etc/shop /srv/shop http://h:8700/a@b task-of-more-than-twenty-letters`
	if got := m.mask(ordinary); got != ordinary {
		t.Errorf("ordinary text became %q", got)
	}
}

func BenchmarkMasking(b *testing.B) {
	m := newMasker([]string{"from-the-config"}, nil)
	text := strings.Repeat(strings.Repeat("2030-01-31T23:00:00Z INFO a step has ended run=r_1 status=succeeded\n", 9)+"--- PASS: TestToken token=abcdefgh\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.mask(text)
	}
}
