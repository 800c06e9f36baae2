package webhook

import (
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
)

// The figures are the test vector of the Standard Webhooks libraries.
const (
	vectorSecret    = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	vectorID        = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	vectorTimestamp = "1614265330"
	vectorBody      = `{"test": 2432232314}`
	vectorSignature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
)

// FuzzSignature checks that the vector is accepted, and nothing else.
func FuzzSignature(f *testing.F) {
	f.Add(vectorID, vectorTimestamp, vectorBody, vectorSignature)
	f.Add(vectorID, vectorTimestamp, vectorBody, ", v1 "+vectorSignature)
	f.Add(vectorID, vectorTimestamp, vectorBody, vectorSignature+",more")
	f.Add(vectorID, "+"+vectorTimestamp, vectorBody, vectorSignature)
	f.Add(vectorID, "-9223372036854775808", vectorBody+"\n", vectorSignature)
	f.Fuzz(func(t *testing.T, id, timestamp, body, signatures string) {
		header := http.Header{idHeader: {id}, timestampHeader: {timestamp}, signatureHeader: {signatures}}
		signer, err := parseSecret(vectorSecret).signerForRequest(header, time.Unix(1614265330, 0))
		if err == nil {
			signer.Write([]byte(body))
			err = signer.verify(header)
		}
		listed := strings.Contains(" "+strings.Join(strings.Fields(signatures), " ")+" ", " "+vectorSignature+" ")
		if want := id == vectorID && timestamp == vectorTimestamp && body == vectorBody && listed; want != (err == nil) {
			t.Errorf("got %v, want acceptance to be %t", err, want)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"type":"message.received","data":{"id":"1","sender":"a","group":"g","ambient":true,"attachments":[{"url":"../f?a=1","size":1}]}}`)
	f.Add(`{"type":"message.received","data":{"id":"1","sender":"a","attachments":[{"url":"//bridge.test:443/f"},{"url":"https:f"}]}}`)
	f.Add(`{"type":"message.received","data":{"attachments":[{"size":1.5},7],"ambient":"yes"}}`)
	base := &url.URL{Scheme: "https", Host: "bridge.test", Path: "/errand"}
	f.Fuzz(func(t *testing.T, body string) {
		m, err := parseMessage([]byte(body), base)
		if err != nil {
			return
		}
		if m.ID == "" || m.Sender == "" || m.ReplyTo.Group == (m.ReplyTo.Chat == m.Sender) || m.Ambient && !m.ReplyTo.Group {
			t.Errorf("got %+v", m)
		}
		for _, a := range m.Attachments {
			u, err := resolveAttachmentURL(base, a.Ref)
			if err == nil {
				u, err = url.Parse(u.String()) // An HTTP request parses the URL again in the same way.
			}
			if err != nil || u.Scheme != "https" || !strings.EqualFold(u.Hostname(), "bridge.test") || u.Port() != "" && u.Port() != "443" {
				t.Errorf("%q leads to %v (%v)", a.Ref, u, err)
			}
		}
	})
}

func TestForwarded(t *testing.T) {
	parse := func(fields string) (channel.Message, error) {
		return parseMessage([]byte(`{"type":"message.received","data":{"id":"1","sender":"a","text":"/new"`+fields+`}}`), new(url.URL))
	}
	for fields, want := range map[string]*channel.Forward{
		``: nil, `,"forwarded":null`: nil, `,"forwarded":{}`: {}, `,"forwarded":{"author":"Eve"}`: {Author: "Eve"},
	} {
		if m, err := parse(fields); err != nil || !reflect.DeepEqual(m.Forwarded, want) {
			t.Errorf("%s gives %+v, %v; want %+v", fields, m.Forwarded, err, want)
		}
	}
	for fields, want := range map[string]string{
		`,"forwarded":true`: "data.forwarded must be an object",
		`,"forwarded":{"author":"` + strings.Repeat("x", 257) + `"}`: "data.forwarded.author may have at most 256 bytes",
	} {
		if _, err := parse(fields); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
