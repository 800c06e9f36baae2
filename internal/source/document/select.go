package document

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"errand/internal/client"
)

// maxData is how many bytes a bundle's data files may have together, and still be read. A few small ones are
// usually examples that explain the procedure. More are input for its scripts.
const maxData = 32 << 10

var (
	proseExtensions  = []string{".md", ".mdx", ".markdown", ".txt"}
	otherProse       = []string{"", ".rst", ".adoc", ".org"}
	scriptExtensions = []string{".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1", ".bat", ".go", ".r", ".sql"}
)

func hasExtension(name string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// addOptional adds the files that are not prose, as far as they fit: the data files if they are small together,
// and the scripts from the smallest up. It names the others in LeftOut.
func (b *builder) addOptional() {
	isData := func(f client.DocumentFile) bool {
		return !hasExtension(f.Name, scriptExtensions) && !hasExtension(f.Name, otherProse) && !strings.HasPrefix(f.Text, "#!")
	}
	dataSize := 0
	for _, file := range b.optional {
		if isData(file) {
			dataSize += len(file.Text)
		}
	}
	slices.SortFunc(b.optional, func(x, y client.DocumentFile) int {
		return cmp.Or(cmp.Compare(len(x.Text), len(y.Text)), cmp.Compare(x.Name, y.Name))
	})
	hasProse := len(b.Files) > 0
	for _, file := range b.optional {
		switch {
		case hasProse && dataSize > maxData && isData(file):
			b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: file.Name, Reason: "it is data"})
		case b.textSize+int64(len(file.Text)) > MaxText:
			b.LeftOut = append(b.LeftOut, client.LeftOutFile{Name: file.Name, Reason: "there is no room for it"})
		default:
			b.Files, b.textSize = append(b.Files, file), b.textSize+int64(len(file.Text))
		}
	}
}
