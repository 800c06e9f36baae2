package webhook

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"errand/internal/channel"
)

const transferTimeout = 5 * time.Minute

type upload struct {
	heading
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	// Content comes last, and is filled in as the body is written.
	Content string `json:"content"`
}

// sendFile reads the file twice, to sign it and to send it, and never holds it.
func (b *bridge) sendFile(ctx context.Context, to heading, f *channel.File) error {
	file, err := channel.OpenFile(f)
	if err != nil {
		return err
	}
	defer file.Close()

	const tail = `"}}`
	empty := encode(typeFile, upload{heading: to, Name: f.Name, MediaType: cmp.Or(f.MediaType, "application/octet-stream"), Size: f.Size})
	write := func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 32<<10) // it keeps its first error for Flush
		_, _ = buffered.Write(bytes.TrimSuffix(empty, []byte(tail)))
		content := base64.NewEncoder(base64.StdEncoding, buffered)
		_, err := io.CopyN(content, io.NewSectionReader(file, 0, f.Size), f.Size)
		_ = content.Close()
		_, _ = buffered.WriteString(tail)
		return cmp.Or(err, buffered.Flush())
	}

	signer := b.key.begin(to.Key)
	if err := write(signer); err != nil {
		return channel.Refuse(channel.Rejected, fmt.Errorf("the file %s can no longer be read whole: %w", f.Name, err))
	}
	body, pipe := io.Pipe()
	defer body.Close()
	go func() { pipe.CloseWithError(write(pipe)) }()
	return b.attempt(ctx, signer, body, int64(len(empty)+base64.StdEncoding.EncodedLen(int(f.Size))), transferTimeout)
}

// locate resolves an attachment's url, which must lead to the bridge at base and nowhere else.
func locate(base *url.URL, ref string) (*url.URL, error) {
	u, err := url.Parse(ref)
	if ref == "" || len(ref) > maxURL || err != nil || u.User != nil {
		return nil, fmt.Errorf("url must be a URL of at most %d bytes, with no user or password", maxURL)
	}
	if u = base.ResolveReference(u); u.Scheme != base.Scheme || !strings.EqualFold(u.Hostname(), base.Hostname()) || port(u) != port(base) {
		return nil, errors.New("url must have the scheme, host and port of the channel's url; have the bridge serve the file")
	}
	return u, nil
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// Fetch signs the request's path and query, as it has no body. A Ref is the url as the bridge gave it.
func (b *bridge) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	u, err := locate(b.url, attachment.Ref) // again, since the settings may have changed
	if err != nil {
		return "", fmt.Errorf("an attachment's %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", errors.New("an attachment's url is not a URL")
	}
	signer := b.key.begin("fetch_" + rand.Text())
	fmt.Fprint(signer, request.URL.RequestURI())
	signer.sign(request.Header)
	answer, err := b.caller.Download(request, transferTimeout, w)
	if err != nil {
		return "", fmt.Errorf("download a file: %w", err)
	}
	_, disposition, _ := mime.ParseMediaType(answer.Header.Get("Content-Disposition"))
	return disposition["filename"], nil
}
