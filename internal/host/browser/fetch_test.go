package browser

import (
	"compress/gzip"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/htmlindex"
)

func TestFetchKeepsTheArticle(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	prose := strings.Repeat("<p>"+strings.Repeat("The tide comes in twice a day, and goes out again. ", 8)+"</p>", 5)
	url := f.page("/docs/tides", `<!doctype html><title>Tides &amp; moons</title><script>secret()</script>
		<nav><a href="/">Home</a></nav><article><h2>Why</h2>`+prose+`<p>See <a href="moon?a=1&amp;b=2">the <b>moon</b></a>.</p>
		<pre><code class="language-go">a := b &lt; c</code></pre>
		<table><tr><th>Port</th><th>Height</th></tr><tr><td>Brest|Iroise</td><td>7 m</td></tr></table></article><footer>Imprint</footer>`)
	page := f.must(f.get(f.redirect(url)))
	if page.URL != url || page.Title != "Tides & moons" {
		t.Errorf("got %q at %s", page.Title, page.URL)
	}
	contains(t, page.Markdown, "## Why", "[the **moon**]("+f.url("/docs/moon?a=1&b=2")+")", "```go\na := b < c\n```", `| Brest\|Iroise | 7 m |`, "main text")
	wantAbsent(t, page.Markdown, "secret", "Home", "Imprint")
}

func TestFetchKeepsAllOfANonArticle(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	page := f.must(f.get(f.page("/", `<base href="/root/"><nav><a href="a">First</a></nav><svg><title>icon</title><style/></svg>
		<p hidden>unseen</p><p style="display: none">unseen</p><noscript><p>Without <i>scripts</i></p></noscript>
		<img alt="dot" src="data:image/png;base64,AAAA"><a href="javascript:go()">Go</a>
		<table><tr><td><h1>Layout</h1></td></tr><tr><td>left</td><td>right</td></tr></table>`)))
	contains(t, page.Markdown, "[First]("+f.url("/root/a")+")", "Without *scripts*", "Go", "# Layout\n\nleft right")
	wantAbsent(t, page.Markdown, "unseen", "icon", "base64", "javascript", "main text")
	contains(t, f.must(f.get(f.page("/app", `<div id="app"></div><script>start()</script>`))), "needs JavaScript")
}

func TestFetchReadsText(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const chinese, latin = "今天下午三点开会，请带上报告。", "Un été à la mer, déjà fini."
	japanese := strings.Repeat("きょうは天気がいいので、みんなで公園に行きました。", 3)
	traditional := strings.Repeat("我們今天下午在會議室開會，請大家準時到。", 3)
	russian := strings.Repeat("Сегодня хорошая погода, и мы пошли гулять в парк. ", 4)
	padding := "<style>" + strings.Repeat("p { margin: 0 }", 200) + "</style>"
	for i, c := range []struct{ contentType, encoding, body, want string }{
		{"text/html; charset=GBK", "gbk", "<p>" + chinese, chinese},
		{"text/html; charset=gb2312", "gb18030", "<p>𠀀镕", "𠀀镕"},
		{"text/html", "gbk", `<meta http-equiv="Content-Type" content="text/html; charset=gb2312"><p>` + chinese, chinese},
		{"text/html", "big5", `<meta charset=big5>` + padding + `<p>開會`, "開會"},
		{"text/html", "windows-1252", `<meta charset=latin1><p>` + latin, latin},
		{"text/html", "utf-8", padding + "<p>" + chinese, chinese},
		{"text/html", "utf-8", "<meta charset=utf-16><p>" + chinese, chinese},
		{"text/html; charset=iso-8859-1", "utf-8", chinese, chinese},
		{"text/html; charset=gbk", "utf-8", "\ufeff" + chinese, chinese},
		{"text/plain; charset=gbk", "gbk", "你好", "你好"},
		{"text/plain; charset=big5", "big5", traditional, traditional},
		{"text/plain; charset=shift_jis", "shift_jis", japanese, japanese},
		{"text/plain; charset=windows-1251", "windows-1251", russian, russian},
		{"text/plain; charset=windows-1252", "windows-1252", latin, latin},
		{"text/plain", "utf-16le", "\ufeff" + chinese, chinese},
		{"text/plain", "utf-8", "a <b> *c*\n  d_e", "a <b> *c*\n  d_e"},
		{"text/markdown", "utf-8", "# Notes", "# Notes"},
		{"application/json", "utf-8", `{"a": "<meta charset=gbk>中", "n": 12345678901234567890}`, "```\n" + `{"a": "<meta charset=gbk>中", "n": 12345678901234567890}` + "\n```"},
		{"application/problem+json", "utf-8", "\"```\"", "````\n\"```\"\n````"},
		{"application/rss+xml", "gbk", `<?xml version="1.0" encoding="GBK"?><a>中</a>`, "```\n" + `<?xml version="1.0" encoding="GBK"?><a>中</a>` + "\n```"},
		{"text/xml", "utf-8", `<?xml version="1.0" encoding="utf-16"?><a>中</a>`, "```\n" + `<?xml version="1.0" encoding="utf-16"?><a>中</a>` + "\n```"},
		{"", "utf-8", "<html><b>bold</b>", "**bold**"},
		{"application/octet-stream", "utf-8", "words", "words"},
	} {
		encoding, err := htmlindex.Get(c.encoding)
		check(t, err)
		body, err := encoding.NewEncoder().String(c.body)
		check(t, err)
		if got := f.must(f.get(f.serve(fmt.Sprint("/", i), c.contentType, body))).Markdown; got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.contentType, c.encoding, got, c.want)
		}
	}
}

func TestFetchDoesNotGuessACharset(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const gbk = "\xc4\xe3\xba\xc3"
	for i, c := range [][2]string{
		{"text/plain", gbk},
		{"text/plain", "<meta charset=gbk>" + gbk},
		{"text/html", "<p>d\xe9j\xe0 vu"},
		{"text/html; charset=unheard-of", "<p>" + gbk},
		{"text/html", strings.Repeat(" ", 1024) + "<meta charset=gbk>" + gbk},
	} {
		contains(t, errorOf(f.get(f.serve(fmt.Sprint("/", i), c[0], c[1]))), "not UTF-8", "charset", "open it in the browser")
	}
}

func TestFetchFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.mux.HandleFunc("/loop", func(rw http.ResponseWriter, r *http.Request) { http.Redirect(rw, r, "/loop", http.StatusFound) })
	f.mux.HandleFunc("/endless", func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Encoding", "gzip")
		packer, _ := gzip.NewWriterLevel(rw, gzip.NoCompression)
		for chunk, err := []byte(strings.Repeat("a", 64<<10)), error(nil); err == nil; {
			_, err = packer.Write(chunk)
		}
	})
	f.mux.HandleFunc("/cut", func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Length", "100")
		fmt.Fprint(rw, "the start")
	})
	for url, want := range map[string]string{
		"http://ann:sesame@" + f.host + "/none":            "HTTP 404 Not Found: 404 page not found",
		f.url("/loop"):                                     "more than 10 times",
		f.url("/endless"):                                  "larger than 8 MiB",
		f.url("/cut"):                                      "broke off",
		f.serve("/a.pdf", "application/pdf", "%PDF-"):      "it is application/pdf",
		f.serve("/a.bin", "", "\x00\x01\x02"):              "only text",
		f.page("/deep", strings.Repeat("<div>", 600)):      "open it in the browser",
		f.page("/wide", strings.Repeat("<br>", maxTags+1)): "more than 300000 tags",
		"http://nowhere.test":                              "no such host",
		"http://nowhere.test:70000":                        "port up to 65535",
	} {
		err := errorOf(f.get(url))
		contains(t, err, want)
		wantAbsent(t, fmt.Sprint(err, f.allNotes()), "sesame")
	}
}

func TestFetchIsCancelled(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	for path, interrupt := range map[string]func(){"/slow": func() {}, "/cancel": cancel, "/close": f.Close} {
		f.mux.HandleFunc(path, func(_ http.ResponseWriter, r *http.Request) {
			interrupt()
			<-r.Context().Done()
		})
	}
	f.callTimeout = 20 * time.Millisecond
	contains(t, errorOf(f.get(f.url("/slow"))), "gave up after 20ms")
	f.callTimeout = testTimeout
	contains(t, errorOf(f.Fetch(ctx, f.url("/cancel"), nil)), "canceled")
	contains(t, errorOf(f.get(f.url("/close"))), "closed")
}

// costlyPages returns pages of about n parts that would make a simple converter slow or its output huge.
func costlyPages(n int) map[string]string {
	var unclosed strings.Builder
	for i := range 200 {
		fmt.Fprintf(&unclosed, "<b id=%d><i id=%d>", i, i)
	}
	times := func(part string) string { return strings.Repeat(part, n) }
	return map[string]string{
		"paragraphs":        times("<p>Some words, <a href=/a>a link</a> and more words.</p>"),
		"article":           strings.Repeat("<div>", 60) + strings.Repeat("<p>"+strings.Repeat("Some words, and more. ", 20), n/5),
		"unclosed emphasis": "<p>" + unclosed.String() + times("<p>x"),
		"adjacent emphasis": times("<b>some words</b>"),
		"adjacent code":     times("<code>some words</code>"),
		"adjacent spans":    times("<span>some words</span>"),
		"hidden between":    times("some words<i hidden></i>"),
		"empty code":        times("some words<code></code>"),
		"empty emphasis":    times("<b></b><i></i><wbr>") + times("x"),
		"empty spans":       times("<kbd><span></span></kbd><span></span>") + times("x"),
		"stray end tags":    times("some words</x>"),
		"stray in a list":   "<ul>" + times("<p>some words"),
		"headings":          "<h1>" + times("<div>some words</div>"),
		"one long item":     "<ul><li>" + times("<p>some words"),
		"breaks":            "<b>" + times("some words<br>"),
		"lines in a link":   "<a href=/a>" + times("<div>some words</div>"),
		"items":             "<ol>" + times("<li>some words"),
		"lists":             times("<ul><li>some words</ul>"),
		"nested quotations": strings.Repeat("<blockquote>", 400) + times("x<br>"),
		"rows":              "<table>" + times("<tr><td>a<td>b"),
		"wide spans":        "<table>" + times("<tr><td colspan=1000000 rowspan=1000000>x"),
		"ragged table":      "<table><tr>" + times("<td>x") + times("<tr><td>x"),
		"marks":             "<p>" + times("*_[`#\\ 1. "),
		"brackets":          "<p>" + times("[[[[[[[[[["),
		"backticks":         "<pre>" + times("``````````"),
	}
}

func TestMarkdownSizeIsBounded(t *testing.T) {
	t.Parallel()
	b := New(nil, nil)
	for name, source := range costlyPages(300) {
		_, text, err := b.convert(t.Context(), source, "http://example.test/", true)
		if err != nil || len(text) < 300 || len(text) > 4*len(source) {
			t.Errorf("%s: %d bytes became %d: %v", name, len(source), len(text), err)
		}
	}
	_, _, err := b.convert(t.Context(), "<base href=/"+strings.Repeat("a", 10_000)+">"+strings.Repeat("<a href=#>x</a>", 1000), "http://example.test/", true)
	contains(t, err, "MiB of links")
}

func BenchmarkConvert(b *testing.B) {
	for _, n := range []int{5000, 50_000} {
		for name, source := range costlyPages(n) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(source)))
				for b.Loop() {
					_, _, err := New(nil, nil).convert(b.Context(), source, "http://example.test/", true)
					check(b, err)
				}
			})
		}
	}
}

func TestActivityLogIsBounded(t *testing.T) {
	t.Parallel()
	var lines []string
	e := newActivityLog(func(line string) { lines = append(lines, line) })
	for range 3 * maxLines {
		e.add(logConsole, "one\n\x1b[2Jline %s", strings.Repeat("token-1234 ", 100))
	}
	_ = e.addIfBlocked(errDownload)
	e.close()
	e.add(logCleanUp, "too late")
	if len(lines) != maxLines+2 || len(lines[0]) > maxLine+len("…") || !strings.HasPrefix(lines[0], "one [2Jline") || !strings.HasSuffix(lines[0], "1234…") {
		t.Fatalf("got %d lines, the first of them %q", len(lines), lines[0])
	}
	contains(t, lines[maxLines:], "further console messages are left out", "blocked")
}
