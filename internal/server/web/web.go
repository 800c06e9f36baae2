// Package web serves the workbench: the files in dist, which `npm run build` makes from /web.
package web

import (
	"compress/gzip"
	"embed"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

//go:embed dist
var dist embed.FS

// contentSecurityPolicy lets the page load from and connect to this server only, and forbids turning strings
// into markup or scripts.
const contentSecurityPolicy = "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

// mediaTypes replaces package mime, because the system's settings can wrongly map .js to plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".txt":  "text/plain; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Handler serves the workbench's files. Any other path gets index.html, which does its own routing.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")

	name, isAsset := "dist"+r.URL.Path, strings.HasPrefix(r.URL.Path, "/assets/")
	if !isAsset && r.URL.Path != "/licenses.txt" {
		name = "dist/index.html"
	}
	file, err := dist.Open(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	if isAsset {
		header.Set("Cache-Control", "private, max-age=31536000, immutable") // The file's name contains its hash.
	}
	header.Set("Content-Type", mediaTypes[path.Ext(name)])
	writeFile(w, r, file)
}

// writeFile sends a file, compressed if the client accepts gzip. The result is not cached, because a browser
// requests each file only once.
func writeFile(w http.ResponseWriter, r *http.Request, file fs.File) {
	w.Header().Set("Vary", "Accept-Encoding")
	if !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = io.Copy(w, file)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	compressor := gzip.NewWriter(w)
	defer compressor.Close()
	_, _ = io.Copy(compressor, file)
}
