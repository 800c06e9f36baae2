package redact_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"errand/internal/text/redact"
)

func TestString(t *testing.T) {
	t.Parallel()
	const odd = `p@ss "w/o<rd>`
	inJSON, _ := json.Marshal(odd)
	r := redact.New("abcdef", "defghi", "abcdefXY", "short", "", "密钥", odd)
	for text, want := range map[string]string{
		"nothing here":                      "nothing here",
		"a abcdef b abcdef":                 "a [secret] b [secret]",
		"<abcdefghi>":                       "<[secret]>",
		"abcdefXY abcdefX":                  "[secret] [secret]X",
		"short abcde":                       "short abcde",
		"是密钥。":                              "是[secret]。",
		"?k=" + url.QueryEscape(odd):        "?k=[secret]",
		"/" + url.PathEscape(odd):           "/[secret]",
		url.UserPassword("u", odd).String(): "u:[secret]",
		string(inJSON):                      `"[secret]"`,
		fmt.Sprintf("%q", odd):              `"[secret]"`,
	} {
		if got := r.String(text); got != want {
			t.Errorf("String(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCleanTextAllocatesNothing(t *testing.T) {
	r := redact.New("sk-abcdef")
	stream := r.Stream()
	if n := testing.AllocsPerRun(10, func() {
		r.String("ask sk-abc and see")
		stream.Write("ask sk-abc and see")
	}); n != 0 {
		t.Errorf("%v allocations, want 0", n)
	}
}

func TestStreamHoldsBackOnlyAPossibleSecret(t *testing.T) {
	t.Parallel()
	stream := redact.New("sk-abcdef").Stream()
	for _, step := range [][2]string{{"use sk-", "use "}, {"abc", ""}, {"def", "[secret]"}, {" or s", " or "}, {"o sk", "so "}} {
		if got := stream.Write(step[0]); got != step[1] {
			t.Errorf("Write(%q) = %q, want %q", step[0], got, step[1])
		}
	}
	if got := stream.Flush(); got != "sk" {
		t.Errorf("Flush() = %q, want sk", got)
	}
}

func TestSignedTokensAreMaskedAtAnyCut(t *testing.T) {
	t.Parallel()
	token := redact.TokenPrefix + "A2B3C4D5E6"
	text, want := "?code="+token+". XERR "+token+strings.Repeat("Z", 112)+" "+token, "?code=[secret]. XERR [secret]Z [secret]"
	stream := redact.New().Stream()
	for cut := range len(text) {
		if got := stream.Write(text[:cut]) + stream.Write(text[cut:]) + stream.Flush(); got != want {
			t.Fatalf("cut at %d: got %q, want %q", cut, got, want)
		}
	}
}

func TestStreamEqualsStringForAnySplit(t *testing.T) {
	t.Parallel()
	// An alphabet of two letters gives secrets that overlap each other and themselves.
	secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{6,9}`), 1, 4)
	pieces := rapid.SliceOfN(rapid.StringMatching(`[ab]{0,7}`), 5, 30)
	for seed := range 2000 {
		hidden, cut := secrets.Example(seed), pieces.Example(seed)
		r := redact.New(hidden...)
		stream := r.Stream()
		var got strings.Builder
		for _, piece := range cut {
			got.WriteString(stream.Write(piece))
		}
		got.WriteString(stream.Flush())
		whole := strings.Join(cut, "")
		if want := r.String(whole); got.String() != want {
			t.Fatalf("secrets %q, pieces %q: got %q, want %q", hidden, cut, got.String(), want)
		}
		if kept, want := strings.ReplaceAll(got.String(), redact.Mask, ""), withoutSecrets(whole, hidden); kept != want {
			t.Fatalf("secrets %q in %q: kept %q, want %q", hidden, whole, kept, want)
		}
	}
}

// withoutSecrets returns the bytes of text that are not part of any secret.
func withoutSecrets(text string, secrets []string) string {
	kept := []byte(text)
	for i := range len(text) {
		for _, secret := range secrets {
			if strings.HasPrefix(text[i:], secret) {
				clear(kept[i : i+len(secret)])
			}
		}
	}
	return strings.ReplaceAll(string(kept), "\x00", "")
}

type logValuer string

func (l logValuer) LogValue() slog.Value { return slog.StringValue(string(l)) }

func TestHandler(t *testing.T) {
	t.Parallel()
	secret := "hunter22"
	var out bytes.Buffer
	for _, next := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		out.Reset()
		log := slog.New(redact.New(secret).Handler(next)).With("with", secret).WithGroup("g")
		log.Debug("not enabled " + secret)
		log.Info("message "+secret,
			"error", fmt.Errorf("dial: %w", errors.New(secret)), "bytes", []byte(secret), "lazy", logValuer(secret),
			"pointer", struct{ P *string }{&secret}, "private", struct{ s string }{secret},
			slog.Group("inner", "list", []string{secret}), "count", 42)
		got := out.String()
		if strings.Contains(got, secret) || strings.Count(got, redact.Mask) != 8 {
			t.Errorf("want 8 masks and no secret in %s", got)
		}
		if !strings.Contains(got, "g.count=42") && !strings.Contains(got, `"count":42`) {
			t.Errorf("the number changed in %s", got)
		}
	}
}

func BenchmarkStreamWrite(b *testing.B) {
	stream := redact.New("sk-ant-0123456789abcdef", "123456:telegram-token", "the password").Stream()
	tokens := strings.SplitAfter("Here is what the tests say about this change so far. ", " ")
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		stream.Write(tokens[i%len(tokens)])
	}
}
