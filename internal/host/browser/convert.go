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

// maxArticleWeight is that of the heaviest page in which an article is looked for.
const maxArticleWeight = 32 << 20

const articleRemark = "\n\n(This is the page's main text. The browser also shows what is around it.)"

// convert turns HTML into Markdown. With article, it leaves out what surrounds the main text.
func (b *Browser) convert(ctx context.Context, source, pageURL string, article bool) (title, text string, err error) {
	select {
	case b.conversions <- struct{}{}:
		defer func() { <-b.conversions }()
	case <-ctx.Done():
		return "", "", context.Cause(ctx)
	}
	defer func() {
		if cause := recover(); cause != nil { // No page may end the server through a library's bug.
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
	root, remark := page.root, ""
	if article && page.weight <= maxArticleWeight {
		root, remark = mainText(root, location)
	}
	// Escapes would only hinder a model that quotes the text, and finding them takes quadratic time.
	conversion := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(),
		commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false), commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip)),
		strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	))
	converted, err := conversion.ConvertNode(root)
	return page.title, string(converted) + remark, err
}

// mainText returns a page's article, and a remark that says so. Where that would lose half the text,
// as in a forum or an index, it returns the whole.
func mainText(root *html.Node, location *url.URL) (*html.Node, string) {
	parser := readability.NewParser()
	parser.KeepClasses = true // They name the language of a code block.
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
	return found.Node, articleRemark
}

func textLength(root *html.Node) (length int) {
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			length += len(strings.TrimSpace(n.Data))
		}
	}
	return length
}
