package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"errand/internal/client"
	"errand/internal/core/errs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeFolder writes files to a new folder. The arguments alternate between name and content.
func writeFolder(t *testing.T, files ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func writeFile(t *testing.T, name, content string) string {
	return filepath.Join(writeFolder(t, name, content), name)
}

// writeZip is like writeFolder, but writes a zip. If adjust is not nil, it can add more entries.
func writeZip(t *testing.T, adjust func(*zip.Writer), files ...string) (path string) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		must(must(w.Create(files[i])).Write([]byte(files[i+1])))
	}
	if adjust != nil {
		adjust(w)
	}
	w.Close()
	return writeFile(t, "skill.zip", packed.String())
}

func wantRefusal(t *testing.T, path string, kind error, part string) {
	t.Helper()
	if _, err := Read(path); !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %v with %q", err, kind, part)
	}
}

func TestSupportedEncodingsAndLineEndingsGiveTheSameText(t *testing.T) {
	for _, text := range []string{
		"# 报销流程\n\n一、上传发票，为每一张填写金额（含税）。\nAsk first → 𠮷 😀\n", "上一为一上为一\n", "# Steps\n\nCheck the café’s bill — then pay.\n",
	} {
		for name, encoding := range map[string]encoding.Encoding{
			"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
			"UTF-16LE with a mark": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE with a mark": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				saved := must(encoding.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd)))
				if doc, err := Read(writeFile(t, "SKILL.md", saved)); err != nil || doc.Files[0].Text != text {
					t.Errorf("%s with %q: got %+v, %v; want %q", name, lineEnd, doc, err, text)
				}
			}
		}
	}
}

func TestUndecodableFilesAreRefusedWithTheCause(t *testing.T) {
	gbk := func(text string) string { return must(simplifiedchinese.GB18030.NewEncoder().String(text)) }
	latin := func(text string) string { return must(charmap.Windows1252.NewEncoder().String(text)) }
	for content, want := range map[string]string{
		latin("One\nDie Prüfung für Bücher\n"): "line 2, column 7: this character is not UTF-8",
		latin("The team’s plan\n"):             "line 1, column 9: this character is not UTF-8",
		gbk("# 报销流程\n"):                        "the file may be in GBK, Latin-1 or another encoding; save it as UTF-8",
		"# 报销\n上传发票并填写\xe9\x87\n":              "line 2, column 8: this character is not UTF-8",
		"a\x00\n\x00":                         "UTF-16 without a byte order mark; save it as UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00":       "UTF-32",
		"\xff\xfea\x00\x3d\xd8":               "UTF-16 character is damaged",
		"%PDF-1.4\n1 0 obj":                   "it is a PDF",
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": "not UTF-8",
		"One\r\x01":                           "line 2: control character U+0001 is not text",
		" \r\n":                               "holds no text",
	} {
		wantRefusal(t, writeFile(t, "SKILL.md", content), errs.ErrInvalid, want)
	}
	wantRefusal(t, writeZip(t, nil, "[Content_Types].xml", "<Types/>", "word/document.xml", "<w/>"), errs.ErrInvalid, "office document")
	wantRefusal(t, writeZip(t, nil, gbk("说明.md"), "Text"), errs.ErrInvalid, "is not UTF-8: it may be in GBK or another encoding; rename the file")
	wantRefusal(t, writeFolder(t, "SKILL.md", "Fine.", "more.md", "\x00\x01"), errs.ErrInvalid, "more.md")
}

func TestFolderZipAndTextsGiveTheSameDocument(t *testing.T) {
	files := []string{
		"a/deep.md", "Deep\r\n", "SKILL.md", "Main", "A.txt", "First", "说明.md", "中文", "logo.png", "\x89PNG\x00", "LICENSE.txt", "Free",
		".env", "KEY=1", ".git/config", "x", ".git/HEAD", "x", "a/node_modules/p/index.js", "x",
	}
	want := &Document{
		Files: []client.DocumentFile{{Name: "SKILL.md", Text: "Main"}, {Name: "A.txt", Text: "First"}, {Name: "说明.md", Text: "中文"}, {Name: "a/deep.md", Text: "Deep\n"}},
		LeftOut: []client.LeftOutFile{
			{Name: ".env", Reason: "it is hidden"}, {Name: ".git", Reason: "it is hidden"}, {Name: "LICENSE.txt", Reason: "it is a licence"},
			{Name: "a/node_modules", Reason: "it holds installed packages"}, {Name: "logo.png", Reason: "it is not UTF-8 text"},
		},
	}
	var fromWindows []string
	var texts []client.DocumentFile
	for i := 0; i < len(files); i += 2 {
		name := strings.ReplaceAll("skill/"+files[i], "/", `\`)
		fromWindows = append(fromWindows, name, files[i+1])
		texts = append(texts, client.DocumentFile{Name: "./skill/" + files[i], Text: files[i+1]})
	}
	for how, got := range map[string]*Document{
		"folder": must(Read(writeFolder(t, files...))), "zip": must(Read(writeZip(t, nil, files...))),
		"zip from Windows": must(Read(writeZip(t, nil, fromWindows...))), "texts": must(FromTexts(texts)),
	} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", how, got)
		}
	}
}

func TestPathsOutsideTheBundleAreRefused(t *testing.T) {
	for _, name := range []string{"../up.md", "a/../../up.md", "/root.md", `..\up.md`, `C:\up.md`} {
		want := fmt.Sprintf("%q leaves the bundle", name)
		wantRefusal(t, writeZip(t, nil, "SKILL.md", "Main", name, "x"), errs.ErrInvalid, want)
		if _, err := FromTexts([]client.DocumentFile{{Name: name, Text: "x"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("as a text: got %v, want %s", err, want)
		}
	}
	wantRefusal(t, writeZip(t, nil, "a.md", "One", "./a.md", "Two"), errs.ErrInvalid, "two files named a.md")
	wantRefusal(t, writeZip(t, nil, "a\nb.md", "One"), errs.ErrInvalid, `"a\nb.md" cannot name`)
	wantRefusal(t, writeZip(t, func(w *zip.Writer) {
		header := &zip.FileHeader{Name: "more.md"}
		header.SetMode(fs.ModeSymlink)
		must(w.CreateHeader(header))
	}, "SKILL.md", "Main"), errs.ErrInvalid, "more.md is a link")

	dir := writeFolder(t, "SKILL.md", "Main")
	if err := os.Symlink(writeFile(t, "private.md", "Private"), filepath.Join(dir, "more.md")); err != nil {
		t.Skip(err)
	}
	wantRefusal(t, dir, errs.ErrInvalid, "more.md is a link")
}

func TestSkillWithSchemas(t *testing.T) {
	files := []string{"SKILL.md", "Run pack.py", "scripts/pack.py", "print()", "scripts/vendor.js", strings.Repeat("x", MaxText)}
	want := []client.LeftOutFile{{Name: "scripts/vendor.js", Reason: "there is no room for it"}}
	for i := range 40 {
		name := fmt.Sprintf("schemas/%02d.xsd", i)
		files, want = append(files, name, strings.Repeat("<xs:element/>\n", 4000)), slices.Insert(want, i, client.LeftOutFile{Name: name, Reason: "it is data"})
	}
	for _, path := range []string{writeFolder(t, files...), writeZip(t, nil, files...)} {
		doc := must(Read(path))
		if len(doc.Files) != 2 || doc.Files[1].Name != "scripts/pack.py" || !slices.Equal(doc.LeftOut, want) {
			t.Errorf("%d files were read, and these were left out: %v", len(doc.Files), doc.LeftOut)
		}
		if sent := must(FromTexts(doc.Files, doc.LeftOut...)); !reflect.DeepEqual(sent, doc) {
			t.Errorf("the server got %+v", sent.LeftOut)
		}
	}
	if doc := must(Read(writeFolder(t, "SKILL.md", "Answer like this", "example.json", "{}"))); len(doc.Files) != 2 {
		t.Errorf("a small example was left out: %v", doc.LeftOut)
	}
}

func TestBundleLimits(t *testing.T) {
	half := strings.Repeat("x", MaxText/2)
	if _, err := Read(writeFolder(t, "a.md", half, "b.md", half)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	wantRefusal(t, writeFolder(t, "a.md", half, "b.md", half+"x"), errs.ErrTooLarge, "with b.md the document's text is over the limit of 512 KiB")

	var many []string
	for i := range MaxEntries + 1 {
		many = append(many, fmt.Sprintf("%d.md", i), "")
	}
	wantRefusal(t, writeFolder(t, many...), errs.ErrTooLarge, "more than the limit of 2000 files")
	wantRefusal(t, writeZip(t, func(w *zip.Writer) {
		for i := range MaxEntries + 1 {
			must(w.CreateRaw(&zip.FileHeader{Name: many[2*i]}))
		}
	}), errs.ErrTooLarge, "more than the limit of 2000 files")

	// Neither entry can be decompressed. The error names the second entry only if sizes are checked first.
	wantRefusal(t, writeZip(t, func(w *zip.Writer) {
		for _, name := range []string{"first.bin", "second.bin"} {
			must(w.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: MaxBundle/2 + 1}))
		}
	}), errs.ErrTooLarge, "with second.bin the bundle is over the limit of 32 MiB")
	wantRefusal(t, writeZip(t, func(w *zip.Writer) {
		must(must(w.CreateRaw(&zip.FileHeader{Name: "small.md", CompressedSize64: MaxText / 2, UncompressedSize64: 1})).Write([]byte(half)))
	}), errs.ErrInvalid, "small.md cannot be read")
	wantRefusal(t, writeFile(t, "skill.zip", "PK\x03\x04 and no more"), errs.ErrInvalid, "skill.zip is damaged")
}
