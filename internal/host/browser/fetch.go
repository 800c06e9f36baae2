package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"errand/internal/text/decode"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

const (
	// maxPage is the size limit of a page after decompression, in bytes.
	maxPage      = 8 << 20
	maxRedirects = 10
)

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxPage>>20)

// Fetch reads a page with a plain HTTP request, without JavaScript. It keeps only an article's main text.
func (b *Browser) Fetch(ctx context.Context, rawURL string, note func(string)) (Page, error) {
	activity := newActivityLog(note)
	u, err := parseURL(rawURL)
	if err != nil {
		return Page{}, activity.addIfBlocked(err)
	}
	ctx, cancel := b.withCallTimeout(ctx, b.ctx)
	defer cancel()
	page, err := b.fetch(ctx, u, activity)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil && !errors.Is(err, ErrBlocked) {
		err = fmt.Errorf("fetch %s: %w", redact.Excerpt(withoutPassword(u.String()), maxLine), cmp.Or(context.Cause(ctx), err))
	}
	return page, activity.addIfBlocked(err)
}

func (b *Browser) fetch(ctx context.Context, u *url.URL, activity *activityLog) (Page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return Page{}, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Errand)")
	request.Header.Set("Accept", "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8")
	logResponse := func(r *http.Response) {
		activity.add(logRequests, "%d GET %s", r.StatusCode, withoutPassword(r.Request.URL.String()))
	}
	jar, _ := cookiejar.New(nil) // Some sites set a cookie, and redirect until they see it.
	client := &http.Client{Transport: b.guard, Jar: jar, CheckRedirect: func(next *http.Request, previous []*http.Request) error {
		logResponse(next.Response)
		if len(previous) > maxRedirects {
			return fmt.Errorf("it redirects more than %d times", maxRedirects)
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return Page{}, err
	}
	defer response.Body.Close()
	logResponse(response)

	page, err := b.readResponse(ctx, response)
	if response.StatusCode >= http.StatusMultipleChoices {
		status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
		return Page{}, errors.New(strings.TrimSuffix(status+": "+redact.Excerpt(page.Markdown, maxLine), ": "))
	}
	if err == nil && page.Markdown == "" {
		page.Markdown = "(The page has no text. If it needs JavaScript, open it in the browser.)"
	}
	return page, err
}

func (b *Browser) readResponse(ctx context.Context, response *http.Response) (Page, error) {
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	unknown := mediaType == "" || mediaType == "application/octet-stream"
	switch compression := strings.ToLower(response.Header.Get("Content-Encoding")); {
	case !unknown && !isText(mediaType):
		return Page{}, notTextError(mediaType)
	case response.ContentLength > maxPage:
		return Page{}, errTooLarge
	case compression == "br" || compression == "zstd" || compression == "deflate":
		return Page{}, fmt.Errorf("it came packed as %s, which was not asked for; open it in the browser", compression)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return Page{}, fmt.Errorf("the download broke off: %w", err)
	}
	if len(body) > maxPage {
		return Page{}, errTooLarge
	}
	if unknown {
		if mediaType, _, _ = strings.Cut(http.DetectContentType(body), ";"); !isText(mediaType) {
			return Page{}, notTextError(mediaType)
		}
	}
	page := Page{URL: withoutPassword(response.Request.URL.String())}
	text, err := decode.Page(body, mediaType, parameters["charset"])
	if err != nil {
		return Page{}, fmt.Errorf("%w; open it in the browser", err)
	}
	if !isHTML(mediaType) {
		page.Markdown = textAsMarkdown(text, mediaType)
		return page, nil
	}
	page.Title, page.Markdown, err = b.convert(ctx, text, page.URL, true)
	return page, err
}

func notTextError(mediaType string) error {
	return fmt.Errorf("it is %.100s, and only text can be read", mediaType)
}

func isHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

func isText(mediaType string) bool {
	switch mediaType[strings.LastIndexAny(mediaType, "/+-")+1:] {
	case "json", "ndjson", "jsonl", "xml", "javascript", "yaml", "toml", "sh", "sql":
		return true
	}
	return strings.HasPrefix(mediaType, "text/")
}

// textAsMarkdown returns prose unchanged, and puts data and code in a code block.
func textAsMarkdown(text, mediaType string) string {
	if text == "" || mediaType == "text/plain" || strings.HasSuffix(mediaType, "markdown") {
		return text
	}
	return markdown.CodeBlock(text)
}
