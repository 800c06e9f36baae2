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
	"net/url"
	"strings"

	"errand/internal/channel"
)

type fileData struct {
	destination
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	// Content must be the last field, because sendFile streams it into the end of the JSON.
	Content string `json:"content"`
}

// sendFile reads the file twice, first to sign it and then to send it, so that it is never held in memory.
func (a *adapter) sendFile(ctx context.Context, to destination, f *channel.File) error {
	file, err := channel.OpenFile(f)
	if err != nil {
		return err
	}
	defer file.Close()

	const tail = `"}}`
	empty := encodeEvent(typeFile, fileData{destination: to, Name: f.Name, MediaType: cmp.Or(f.MediaType, "application/octet-stream"), Size: f.Size})
	write := func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 32<<10) // Flush reports any earlier write error.
		_, _ = buffered.Write(bytes.TrimSuffix(empty, []byte(tail)))
		content := base64.NewEncoder(base64.StdEncoding, buffered)
		_, err := io.CopyN(content, io.NewSectionReader(file, 0, f.Size), f.Size)
		_ = content.Close()
		_, _ = buffered.WriteString(tail)
		return cmp.Or(err, buffered.Flush())
	}

	signer := a.key.signerForNow(to.Key)
	if err := write(signer); err != nil {
		return channel.Refuse(channel.Rejected, fmt.Errorf("the file %s can no longer be read whole: %w", f.Name, err))
	}
	body, pipe := io.Pipe()
	defer body.Close()
	go func() { pipe.CloseWithError(write(pipe)) }()
	length := len(empty) + base64.StdEncoding.EncodedLen(int(f.Size))
	return a.postSigned(ctx, signer, channel.Request{Body: body, Length: int64(length), Timeout: channel.TransferTimeout})
}

// resolveAttachmentURL resolves an attachment's url against the bridge's URL. The result must point to the
// bridge.
func resolveAttachmentURL(base *url.URL, ref string) (*url.URL, error) {
	u, err := url.Parse(ref)
	if ref == "" || len(ref) > maxURL || err != nil || u.User != nil {
		return nil, fmt.Errorf("url must be a URL of at most %d bytes, with no user or password", maxURL)
	}
	u = base.ResolveReference(u)
	if u.Scheme != base.Scheme || !strings.EqualFold(u.Hostname(), base.Hostname()) || port(u) != port(base) {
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

// Fetch downloads an attachment. The request has no body, so its path and query are signed. The attachment's
// Ref is the url that the bridge sent.
func (a *adapter) Fetch(ctx context.Context, attachment channel.Attachment, w io.Writer) (name string, err error) {
	u, err := resolveAttachmentURL(a.url, attachment.Ref) // Check again, because the channel's url may have changed.
	if err != nil {
		return "", fmt.Errorf("an attachment's %w", err)
	}
	signer := a.key.signerForNow("fetch_" + rand.Text())
	fmt.Fprint(signer, u.RequestURI())
	response, err := a.client.Download(ctx, channel.Request{URL: u.String(), Header: signer.header()}, w)
	if err != nil {
		return "", fmt.Errorf("download a file: %w", err)
	}
	return response.FileName(), nil
}
