package markdown

import (
	"fmt"
	"strings"
	"testing"
)

func fill(unit string, n int) string { return strings.Repeat(unit, n/len(unit)) }

// worstCases returns texts of about n bytes that are hard to parse or to split.
func worstCases(n int) map[string]string {
	return map[string]string{
		"answer":    fill(sampleAnswer, n),
		"word":      fill("x", n),
		"flags":     fill("🇨🇳", n),
		"marks":     "e" + fill("\u0301", n),
		"quotes":    fill("> ", n) + "x",
		"lists":     fill("- ", n) + "x",
		"brackets":  fill("[", n/2) + fill("]", n/2),
		"links":     fill("[a](", n),
		"asterisks": fill("*a ", n/2) + fill("a_ ", n/2),
		"nested":    fill("*", n/2) + "a" + fill("*", n/2),
		"backticks": fill("a\\``\n", n),
		"angles":    fill("<", n),
		"table":     fill("|a", n/4) + "\n" + fill("|-", n/4) + fill("\na", n/2),
		"rows":      "|a|b|\n|-|-|\n" + fill("|`\\|`|2|\n", n),
		"code":      "```\n" + fill("x\n", n),
	}
}

func BenchmarkFrame(b *testing.B) {
	for name, src := range map[string]string{
		"plain": fill("A short answer, in words. ", 200), "2KB": fill(sampleAnswer, 2000), "20KB": fill(sampleAnswer, 20_000),
	} {
		b.Run("Entities/"+name, func(b *testing.B) {
			for b.Loop() {
				Entities(src)
			}
		})
		b.Run("EscapeTags/"+name, func(b *testing.B) {
			for b.Loop() {
				EscapeTags(src)
			}
		})
	}
}

func BenchmarkWorstCases(b *testing.B) {
	for name, src := range worstCases(20_000) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Entities(src)
			}
		})
	}
}

func BenchmarkSplit(b *testing.B) {
	for _, n := range []int{40 << 10, 400 << 10, 4 << 20} {
		src := fill(sampleAnswer, n)
		b.Run(fmt.Sprintf("Split/%dKiB", n>>10), func(b *testing.B) {
			for b.Loop() {
				Split(src, 20480, escapedSize)
			}
		})
		b.Run(fmt.Sprintf("FirstPart/%dKiB", n>>10), func(b *testing.B) {
			for b.Loop() {
				FirstPart(src, 4096, entitySize)
			}
		})
	}
}
