package documents

import (
	"context"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	marktext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// blockParser finds CommonMark's blocks and does not look inside them: passages
// keep their markup, and inline parsing can take quadratic time. It sees a table
// as a paragraph, which also keeps it whole.
var blockParser = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewSetextHeadingParser(), 1),
	util.Prioritized(parser.NewThematicBreakParser(), 2),
	util.Prioritized(depthLimit{parser.NewListParser()}, 3),
	util.Prioritized(parser.NewListItemParser(), 4),
	util.Prioritized(parser.NewCodeBlockParser(), 5),
	util.Prioritized(parser.NewATXHeadingParser(), 6),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
	util.Prioritized(depthLimit{parser.NewBlockquoteParser()}, 8),
	util.Prioritized(parser.NewHTMLBlockParser(), 9),
	util.Prioritized(parser.NewParagraphParser(), 10),
))

const maxNesting = 16

// depthLimit stops a container from nesting past maxNesting. Each level rescans
// its line, so a long line of ">" would otherwise take quadratic time.
type depthLimit struct{ parser.BlockParser }

func (s depthLimit) Open(parent ast.Node, reader marktext.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxNesting {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

func readMarkdown(ctx context.Context, in input) (document, error) {
	in.content = withoutPictures(in.content)
	return readProse(ctx, in)
}

// inlinePicture is how editors keep a picture within the file.
var inlinePicture = lazyregexp.New(`;base64,[A-Za-z0-9+/=]{200,}`)

func withoutPictures(text string) string {
	if !strings.Contains(text, ";base64,") {
		return text // with no copy
	}
	return inlinePicture.ReplaceAllString(text, ";base64,…")
}

func (c cutter) markdown(text string) []chunk { return c.text(text, markdownBlocks(text)) }

// markdownBlocks divides text into its top-level blocks. Each runs up to the
// next, so no line can fall between two.
func markdownBlocks(text string) []block {
	offset := frontMatterEnd(text)
	body := []byte(text[offset:])

	blocks := []block{{span: span{0, len(text)}}} // what precedes the first node
	for node := blockParser.Parse(marktext.NewReader(body)).FirstChild(); node != nil; node = node.NextSibling() {
		start := strings.LastIndexByte(text[:offset+node.Pos()], '\n') + 1
		blocks[len(blocks)-1].end = start

		b := block{span: span{start, len(text)}}
		if heading, ok := node.(*ast.Heading); ok {
			b.level, b.heading = heading.Level, string(heading.Lines().Value(body))
		}
		blocks = append(blocks, b)
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return strings.TrimSpace(b.in(text)) == "" })
}

// frontMatterEnd returns the length of the YAML or TOML that opens text, or
// zero. Markdown would read its comments and its last line as headings.
func frontMatterEnd(text string) int {
	first, rest, _ := strings.Cut(text, "\n")
	fence := strings.TrimRight(first, " \t")
	if fence != "---" && fence != "+++" || strings.HasPrefix(rest, "\n") {
		return 0 // before a blank line, "---" is a rule
	}
	end := len(first) + 1
	for line := range strings.Lines(rest) {
		end += len(line)
		if line = strings.TrimRight(line, " \t\n"); line == fence || line == "..." {
			return end
		}
	}
	return 0
}
