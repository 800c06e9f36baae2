package markdown

// A Style is a kind of formatting.
type Style uint8

// These are the styles of a Span.
const (
	Bold Style = iota + 1
	Italic
	Strike
	Code // Code is inline code.
	Pre  // Pre is a code block or a table.
	Link
	Quote
)

// A Span is a formatted range of text.
type Span struct {
	Style      Style
	Start, End int    // The offsets are in UTF-16 units, and End is exclusive.
	URL        string // URL is set for a Link.
	Language   string // Language is set for a Pre if it is known.
}
