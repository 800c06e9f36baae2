package prose

import (
	"strings"

	"errand/internal/client/tui/cells"
)

var (
	slashComment = enclosure{start: "//", style: cells.Muted}
	starComment  = enclosure{start: "/*", end: "*/", style: cells.Muted, raw: true, long: true}
	hashComment  = enclosure{start: "#", style: cells.Muted, apart: true}
	doubleQuoted = enclosure{start: `"`, end: `"`, style: cells.Good}
	singleQuoted = enclosure{start: "'", end: "'", style: cells.Good}
	tripleQuoted = enclosure{start: `"""`, end: `"""`, style: cells.Good, long: true}
)

var languages = []language{
	{
		names: " go golang ",
		keywords: " break case chan const continue default defer else fallthrough false for func go goto if import interface iota" +
			" map nil package range return select struct switch true type var ",
		enclosures: []enclosure{slashComment, starComment, doubleQuoted, singleQuoted, {start: "`", end: "`", style: cells.Good, raw: true, long: true}},
	},
	{
		names: " python py python3 ",
		keywords: " False None True and as assert async await break class continue def del elif else except finally for from global" +
			" if import in is lambda nonlocal not or pass raise return try while with yield ",
		enclosures: []enclosure{hashComment, tripleQuoted, {start: "'''", end: "'''", style: cells.Good, long: true}, doubleQuoted, singleQuoted},
	},
	{
		names: " javascript js jsx mjs typescript ts tsx ",
		keywords: " as async await break case catch class const continue default delete do else enum export extends false finally for" +
			" from function if implements import in instanceof interface let new null of return static super switch this throw true try" +
			" type typeof undefined var void while yield ",
		enclosures: []enclosure{slashComment, starComment, doubleQuoted, singleQuoted, {start: "`", end: "`", style: cells.Good, long: true}},
	},
	{
		names: " rust rs ",
		keywords: " Self as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut pub" +
			" ref return self static struct super trait true type unsafe use where while ",
		enclosures: []enclosure{slashComment, starComment, {start: `'"`, end: "'", style: cells.Good}, doubleQuoted},
	},
	{
		names: " c h cpp c++ cc hpp java kotlin kt csharp cs c# swift php ",
		keywords: " abstract auto bool boolean break case catch char class const continue default define delete do double else enum extends" +
			" false final finally float for fun func function if implements import include int interface let long namespace new null nullptr" +
			" override package private protected public return short sizeof static struct switch template this throw throws true try typedef" +
			" unsigned using val var virtual void while ",
		enclosures: []enclosure{slashComment, starComment, tripleQuoted, doubleQuoted, singleQuoted},
	},
	{
		names:      " ruby rb ",
		keywords:   " begin case class def do else elsif end ensure false if module nil require rescue return self true unless until when while yield ",
		enclosures: []enclosure{hashComment, doubleQuoted, singleQuoted},
	},
	{
		names:      " sh bash zsh shell console dockerfile makefile make ",
		keywords:   " case do done elif else esac exit export fi for function if in local return then until while CMD COPY ENV FROM RUN WORKDIR ",
		enclosures: []enclosure{hashComment, doubleQuoted, {start: "'", end: "'", style: cells.Good, raw: true}},
	},
	{
		names: " sql sqlite postgresql mysql ", anyCase: true,
		keywords: " all alter and as asc begin between by case commit create delete desc distinct drop else end exists from group having in" +
			" index inner insert into is join key left like limit not null on or order primary returning select set table then union update" +
			" values when where with ",
		enclosures: []enclosure{{start: "--", style: cells.Muted}, starComment, {start: "'", end: "'", style: cells.Good, raw: true}},
	},
	{names: " json jsonc jsonl ", keywords: " true false null ", keys: true, enclosures: []enclosure{slashComment, doubleQuoted}},
	{
		names: " yaml yml toml ini ", keywords: " true false null ", keys: true,
		enclosures: []enclosure{hashComment, doubleQuoted, {start: "'", end: "'", style: cells.Good, raw: true, apart: true}},
	},
	{names: " css scss ", keys: true, enclosures: []enclosure{starComment, doubleQuoted, singleQuoted}},
	{
		names: " html xml svg vue ",
		enclosures: []enclosure{
			{start: "<!--", end: "-->", style: cells.Muted, raw: true, long: true}, {start: "<", end: ">", style: cells.Accent, raw: true, long: true},
		},
	},
	{names: " diff patch ", byLine: diffStyle},
}

func diffStyle(line string) cells.Style {
	switch {
	case strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return cells.Bold
	case strings.HasPrefix(line, "+"):
		return cells.Good
	case strings.HasPrefix(line, "-"):
		return cells.Bad
	case strings.HasPrefix(line, "@@"):
		return cells.Accent
	}
	return cells.Plain
}
