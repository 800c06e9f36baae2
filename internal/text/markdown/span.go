package markdown

// Style is a kind of formatting.
type Style uint8

// The styles of a Span.
const (
	Bold Style = iota + 1
	Italic
	Strike
	Code // code within a line
	Pre  // a block of code, or a table
	Link
	Quote
)

// Span is a formatted range of text.
type Span struct {
	Style      Style
	Start, End int    // in UTF-16 units; End is exclusive
	URL        string // of a Link
	Language   string // of a Pre, if known
}
