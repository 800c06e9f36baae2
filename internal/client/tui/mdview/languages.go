package mdview

import (
	"strings"

	"errand/internal/client/tui/cells"
)

var (
	slashComment = region{start: "//", style: cells.Muted}
	starComment  = region{start: "/*", end: "*/", style: cells.Muted, raw: true, multiline: true}
	hashComment  = region{start: "#", style: cells.Muted, afterSpace: true}
	doubleQuoted = region{start: `"`, end: `"`, style: cells.Success}
	singleQuoted = region{start: "'", end: "'", style: cells.Success}
	tripleQuoted = region{start: `"""`, end: `"""`, style: cells.Success, multiline: true}
)

var languages = []language{
	{
		fenceLabels: " go golang ",
		keywords: " break case chan const continue default defer else fallthrough false for func go goto if import interface iota" +
			" map nil package range return select struct switch true type var ",
		regions: []region{slashComment, starComment, doubleQuoted, singleQuoted, {start: "`", end: "`", style: cells.Success, raw: true, multiline: true}},
	},
	{
		fenceLabels: " python py python3 ",
		keywords: " False None True and as assert async await break class continue def del elif else except finally for from global" +
			" if import in is lambda nonlocal not or pass raise return try while with yield ",
		regions: []region{hashComment, tripleQuoted, {start: "'''", end: "'''", style: cells.Success, multiline: true}, doubleQuoted, singleQuoted},
	},
	{
		fenceLabels: " javascript js jsx mjs typescript ts tsx ",
		keywords: " as async await break case catch class const continue default delete do else enum export extends false finally for" +
			" from function if implements import in instanceof interface let new null of return static super switch this throw true try" +
			" type typeof undefined var void while yield ",
		regions: []region{slashComment, starComment, doubleQuoted, singleQuoted, {start: "`", end: "`", style: cells.Success, multiline: true}},
	},
	{
		fenceLabels: " rust rs ",
		keywords: " Self as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut pub" +
			" ref return self static struct super trait true type unsafe use where while ",
		regions: []region{slashComment, starComment, {start: `'"`, end: "'", style: cells.Success}, doubleQuoted},
	},
	{
		fenceLabels: " c h cpp c++ cc hpp java kotlin kt csharp cs c# swift php ",
		keywords: " abstract auto bool boolean break case catch char class const continue default define delete do double else enum extends" +
			" false final finally float for fun func function if implements import include int interface let long namespace new null nullptr" +
			" override package private protected public return short sizeof static struct switch template this throw throws true try typedef" +
			" unsigned using val var virtual void while ",
		regions: []region{slashComment, starComment, tripleQuoted, doubleQuoted, singleQuoted},
	},
	{
		fenceLabels: " ruby rb ",
		keywords:    " begin case class def do else elsif end ensure false if module nil require rescue return self true unless until when while yield ",
		regions:     []region{hashComment, doubleQuoted, singleQuoted},
	},
	{
		fenceLabels: " sh bash zsh shell console dockerfile makefile make ",
		keywords:    " case do done elif else esac exit export fi for function if in local return then until while CMD COPY ENV FROM RUN WORKDIR ",
		regions:     []region{hashComment, doubleQuoted, {start: "'", end: "'", style: cells.Success, raw: true}},
	},
	{
		fenceLabels: " sql sqlite postgresql mysql ", ignoreCase: true,
		keywords: " all alter and as asc begin between by case commit create delete desc distinct drop else end exists from group having in" +
			" index inner insert into is join key left like limit not null on or order primary returning select set table then union update" +
			" values when where with ",
		regions: []region{{start: "--", style: cells.Muted}, starComment, {start: "'", end: "'", style: cells.Success, raw: true}},
	},
	{fenceLabels: " json jsonc jsonl ", keywords: " true false null ", highlightKeys: true, regions: []region{slashComment, doubleQuoted}},
	{
		fenceLabels: " yaml yml toml ini ", keywords: " true false null ", highlightKeys: true,
		regions: []region{hashComment, doubleQuoted, {start: "'", end: "'", style: cells.Success, raw: true, afterSpace: true}},
	},
	{fenceLabels: " css scss ", highlightKeys: true, regions: []region{starComment, doubleQuoted, singleQuoted}},
	{
		fenceLabels: " html xml svg vue ",
		regions: []region{
			{start: "<!--", end: "-->", style: cells.Muted, raw: true, multiline: true}, {start: "<", end: ">", style: cells.Accent, raw: true, multiline: true},
		},
	},
	{fenceLabels: " diff patch ", lineStyle: diffStyle},
}

func diffStyle(line string) cells.Style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return cells.Bold
	case strings.HasPrefix(line, "+"):
		return cells.Success
	case strings.HasPrefix(line, "-"):
		return cells.Error
	case strings.HasPrefix(line, "@@"):
		return cells.Accent
	}
	return cells.Plain
}
