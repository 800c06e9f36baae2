package wecom

import (
	"bytes"
	"crypto/cipher"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"errand/internal/channel"
	"errand/internal/test/testkit/memnet"
)

func encryptFile(key aesKey, plain []byte) []byte {
	padding := paddingBlockSize - len(plain)%paddingBlockSize
	data := slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(key.block(), key[:16]).CryptBlocks(data, data)
	return data
}

func TestFetchRefuses(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	client := memnet.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		switch r.URL.Path {
		case "/endless":
			for zeros, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = w.Write(zeros)
			}
		case "/moved":
			http.Redirect(w, r, "/other-key", http.StatusFound)
		case "/cut":
			_, _ = w.Write(encryptFile(mustKey(t), make([]byte, 100))[:90])
		case "/other-key":
			_, _ = w.Write(encryptFile(aesKey{1}, []byte("text")))
		}
	}))
	for _, test := range []struct {
		server, ref, says string
		requests          int32
	}{
		{"wss://wecom.test", sampleKey + " http://media.test/cut", "not an https URL", 0},
		{"ws://wecom.test", sampleKey + " ftp://media.test/cut", "not an https URL", 0},
		{"ws://wecom.test", " http://media.test/cut", "no usable key", 0},
		{"ws://wecom.test", sampleKey + " http://media.test/moved", "HTTP 302", 1},
		{"ws://wecom.test", sampleKey + "= http://media.test/cut", "damaged", 1},
		{"ws://wecom.test", sampleKey + " http://media.test/other-key", "another key", 1},
		{"ws://wecom.test", sampleKey + " http://media.test/empty", "damaged", 1},
		{"ws://wecom.test", sampleKey + " http://media.test/endless", "larger than 50 MiB", 1},
	} {
		b := newBot(Settings{URL: test.server}, client, slog.Default())
		_, err := b.Fetch(t.Context(), channel.Attachment{Ref: test.ref}, io.Discard)
		if made := requests.Swap(0); err == nil || !strings.Contains(err.Error(), test.says) || made != test.requests {
			t.Errorf("%+v gave %v after %d requests", test, err, made)
		}
	}
}

func TestFileName(t *testing.T) {
	t.Parallel()
	for disposition, want := range map[string]string{
		`attachment; filename=%E5%AD%A3+a.pdf`:      "季 a.pdf",
		`attachment; filename="100%.txt"`:           "100%.txt",
		`attachment; filename*=UTF-8''c++%2520.txt`: "c++%20.txt",
		`attachment; filename="`:                    "",
	} {
		if got := fileName(disposition); got != want {
			t.Errorf("%s gave %q", disposition, got)
		}
	}
}

// FuzzDecryptingWriter writes a file in pieces of any size, with a size limit that fits exactly or is one
// byte too small.
func FuzzDecryptingWriter(f *testing.F) {
	for _, size := range []int{0, 1, 31, 32, 33, 64, 200} {
		f.Add(bytes.Repeat([]byte{1}, size), uint8(size/3))
	}
	key := mustKey(f)
	f.Fuzz(func(t *testing.T, plain []byte, step uint8) {
		decrypt := func(data []byte, room int) ([]byte, error) {
			var out bytes.Buffer
			d := &decryptingWriter{mode: key.cbcDecrypter(), w: &out, remaining: room}
			for piece := range slices.Chunk(data, int(step)+1) {
				if _, err := d.Write(piece); err != nil {
					return nil, err
				}
			}
			err := d.finish()
			return out.Bytes(), err
		}
		if got, err := decrypt(encryptFile(key, plain), len(plain)); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("came back as %q, %v", got, err)
		}
		if _, err := decrypt(encryptFile(key, plain), len(plain)-1); !errors.Is(err, errTooLarge) {
			t.Errorf("with too little room: %v", err)
		}
		if got, err := decrypt(plain, len(plain)); err == nil && len(got) >= len(plain) {
			t.Errorf("%d bytes of noise became %d", len(plain), len(got))
		}
	})
}
