package wecom

import (
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/url"
	"strings"

	"errand/internal/channel"
)

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", channel.MaxAttachment>>20)

// ref returns the Ref of an attachment: the key, a space and the URL. The key is empty in callback mode.
func (m *mediaLink) ref() string { return m.AESKey + " " + strings.TrimSpace(m.URL) }

// Fetch implements channel.Fetcher. The link may point to any host that WeCom names, so the request carries
// no credentials. After an error, the caller must discard what was written to w.
func (b *bot) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	encodedKey, link, _ := strings.Cut(attachment.Ref, " ")
	key, err := parseKey(cmp.Or(encodedKey, string(b.settings.AESKey)))
	if err != nil {
		return "", fmt.Errorf("WeCom gave no usable key for the file: %w", err)
	}
	u, err := url.Parse(link)
	if err != nil || !b.canFetch(u) {
		return "", errors.New("WeCom's link to the file is not an https URL")
	}

	plain := &decryptingWriter{mode: key.cbcDecrypter(), w: w, remaining: channel.MaxAttachment}
	response, err := b.httpClient.Download(ctx, channel.Request{URL: link}, plain)
	switch {
	case errors.Is(err, errTooLarge):
		return "", errTooLarge
	case err != nil && response.Status/100 == 4:
		return "", fmt.Errorf("%w; its links last five minutes, so send the file again", err)
	case err != nil:
		return "", err
	}
	return fileName(response.Header.Get("Content-Disposition")), plain.finish()
}

// canFetch allows https links. It allows http links only if the configured server does not use TLS either.
func (b *bot) canFetch(link *url.URL) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(b.settings.serverURL()), ":")
	return link.Scheme == "https" || link.Scheme == "http" && (scheme == "ws" || scheme == "http")
}

// fileName returns the file name in a Content-Disposition header. WeCom form-encodes the plain filename
// parameter.
func fileName(disposition string) string {
	_, parameters, _ := mime.ParseMediaType(disposition)
	name := parameters["filename"]
	if decoded, err := url.QueryUnescape(name); err == nil && !strings.Contains(disposition, "filename*=") {
		return decoded
	}
	return name
}

// A decryptingWriter decrypts what is written to it, and writes the plaintext to w. It holds back the last
// block until finish is called, because that block has the padding.
type decryptingWriter struct {
	mode      cipher.BlockMode
	w         io.Writer
	remaining int
	buffer    []byte // not yet decrypted
}

func (d *decryptingWriter) Write(p []byte) (int, error) {
	d.buffer = append(d.buffer, p...)
	ready := max(len(d.buffer)-paddingBlockSize, 0) / paddingBlockSize * paddingBlockSize
	d.mode.CryptBlocks(d.buffer[:ready], d.buffer[:ready])
	if err := d.writePlaintext(d.buffer[:ready]); err != nil {
		return 0, err
	}
	d.buffer = d.buffer[:copy(d.buffer, d.buffer[ready:])]
	return len(p), nil
}

func (d *decryptingWriter) finish() error {
	last, err := decryptAndUnpad(d.mode, d.buffer)
	if err != nil {
		return fmt.Errorf("decrypt the file from WeCom: %w", err)
	}
	return d.writePlaintext(last)
}

func (d *decryptingWriter) writePlaintext(plain []byte) error {
	d.remaining -= len(plain)
	if d.remaining < 0 {
		return errTooLarge
	}
	_, err := d.w.Write(plain)
	return err
}
