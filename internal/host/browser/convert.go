package browser

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
)

// maxArticleCost is the highest document.searchCost at which a page is searched for an article.
const maxArticleCost = 32 << 20

const articleNotice = "\n\n(This is the page's main text. The browser also shows what is around it.)"

// convert turns HTML into Markdown. If article is true, it keeps only the page's main text.
func (b *Browser) convert(ctx context.Context, source, pageURL string, article bool) (title, text string, err error) {
	select {
	case b.conversions <- struct{}{}:
		defer func() { <-b.conversions }()
	case <-ctx.Done():
		return "", "", context.Cause(ctx)
	}
	defer func() {
		if cause := recover(); cause != nil { // A page that triggers a bug in a library must not crash the server.
			err = fmt.Errorf("its HTML cannot be read: %v", cause)
		}
	}()
	location, err := url.Parse(pageURL)
	if err != nil {
		location = &url.URL{}
	}
	page, err := parseHTML(ctx, source, location)
	if err != nil {
		return "", "", err
	}
	root, notice := page.root, ""
	if article && page.searchCost <= maxArticleCost {
		root, notice = mainText(root, location)
	}
	// Escaping is off, because it takes quadratic time and makes the text harder for a model to quote.
	conversion := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	))
	converted, err := conversion.ConvertNode(root)
	return page.title, string(converted) + notice, err
}

// mainText returns a page's article, and a notice that says so. It returns the whole page if the article is
// under half of the text, as in a forum or an index.
func mainText(root *html.Node, location *url.URL) (*html.Node, string) {
	parser := readability.NewParser()
	parser.KeepClasses = true // Classes name the language of a code block.
	if !parser.CheckDocument(root) {
		return root, ""
	}
	found, err := parser.ParseDocument(root, location)
	if err != nil || found.Node == nil {
		return root, ""
	}
	if kept, all := textLength(found.Node), textLength(root); kept < all/2 || kept >= all {
		return root, ""
	}
	return found.Node, articleNotice
}

func textLength(root *html.Node) (length int) {
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			length += len(strings.TrimSpace(n.Data))
		}
	}
	return length
}
