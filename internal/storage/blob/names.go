package blob

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"unicode"
)

// maxName is the longest name of a file, in bytes.
const maxName = 120

var (
	// extensions are for the types that platforms send without a name.
	extensions = map[string]string{
		"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
		"application/pdf": ".pdf", "video/mp4": ".mp4", "application/ogg": ".ogg", "audio/mpeg": ".mp3",
	}
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)\s*(\.|$)`)
)

// safeName returns a file name that is valid on every system, is not hidden, and does not look like a flag.
func safeName(name, sniffed string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || r == unicode.ReplacementChar || strings.ContainsRune("<>:\"|?*`$", r) {
			return '_'
		}
		return r
	}, name)
	name = strings.TrimRight(strings.TrimLeft(name, ".- "), ". ")
	extension := path.Ext(name)
	if len(extension) > 16 {
		extension = ""
	}
	stem := cmp.Or(strings.TrimSuffix(name, extension), "file")
	extension = cmp.Or(extension, extensions[sniffed])
	if room := maxName - len("_") - len(extension); len(stem) > room {
		stem = strings.TrimRight(strings.ToValidUTF8(stem[:room], ""), ". ")
	}
	if windowsDevice.MatchString(stem) {
		stem = "_" + stem
	}
	return stem + extension
}

// sniff returns the media type that a file's first bytes show.
func sniff(path string) string {
	var start []byte
	if file, err := os.Open(path); err == nil {
		start, _ = io.ReadAll(io.LimitReader(file, 512))
		file.Close()
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(start), ";")
	return sniffed
}

// mediaType uses the name only if the detected type is generic. A name alone never makes a file an image.
func mediaType(name, sniffed string) string {
	named, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(name)), ";")
	vague := sniffed == "application/octet-stream" || sniffed == "application/zip"
	if vague && named != "" && !strings.HasPrefix(named, "image/") {
		return named
	}
	return sniffed
}
