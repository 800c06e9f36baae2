package llama

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// The model is made here, so that no weights are downloaded. Its only layer is all zeros, so each token depends on
// just the one before. Its chat template ends a prompt with the last character of the system message. The model
// answers with that character in upper case, and then its own name.
const (
	// A token is one of three special ones, or a byte.
	endToken, firstByte, tokens = 2, 3, 259
	width, hidden               = 320, 32

	chatTemplate = `{% for m in messages %}{{ m.role }}: {{ m.content }}
{% endfor %}assistant: {{ messages[0].content[-1:] if messages[0].role == "system" else "x" }}`
)

// The GGUF format's types of values, and the alignment of its tensors.
const (
	typeUint32, typeInt32, typeFloat32, typeString, typeArray uint32 = 4, 5, 6, 8, 9

	alignment = 32
)

type encoder struct{ bytes.Buffer }

// put appends values. A string gets its length first.
func (e *encoder) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			e.put(uint64(len(text)), []byte(text))
		} else if err := binary.Write(e, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (e *encoder) align() { e.Write(make([]byte, -e.Len()&(alignment-1))) }

// buildModel returns the GGUF file of a model whose name is one digit.
func buildModel(name byte) []byte {
	var facts, index, weights encoder
	factCount, tensorCount := addFacts(&facts), uint64(0)
	add := func(name string, columns, rows int, isSet func(row, column int) bool) {
		index.put(name+".weight", uint32(2), uint64(columns), uint64(rows), uint32(0), uint64(weights.Len()))
		values := make([]float32, rows*columns)
		for i := range values {
			if isSet != nil && isSet(i/columns, i%columns) {
				values[i] = 10
			}
		}
		weights.put(values)
		weights.align()
		tensorCount++
	}
	add("token_embd", width, tokens, func(token, column int) bool { return token == column })
	add("output", width, tokens, func(token, before int) bool { return token == nextToken(before, name) })
	for _, norm := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		add(norm, width, 1, func(int, int) bool { return true })
	}
	for _, part := range []string{"q", "k", "v", "output"} {
		add("blk.0.attn_"+part, width, width, nil)
	}
	add("blk.0.ffn_gate", width, hidden, nil)
	add("blk.0.ffn_up", width, hidden, nil)
	add("blk.0.ffn_down", hidden, width, nil)

	var file encoder
	file.put([]byte("GGUF"), uint32(3), tensorCount, factCount, facts.Bytes(), index.Bytes())
	file.align()
	return append(file.Bytes(), weights.Bytes()...)
}

func nextToken(before int, name byte) int {
	switch letter := before - firstByte; {
	case 'a' <= letter && letter <= 'z':
		return before + 'A' - 'a'
	case 'A' <= letter && letter <= 'Z':
		return firstByte + int(name)
	}
	return endToken
}

func addFacts(e *encoder) (count uint64) {
	add := func(key string, values ...any) {
		e.put(key)
		e.put(values...)
		count++
	}
	add("general.architecture", typeString, "llama")
	for key, n := range map[string]uint32{
		"context_length": ContextSize, "embedding_length": width, "feed_forward_length": hidden, "block_count": 1, "attention.head_count": 5,
	} {
		add("llama."+key, typeUint32, n)
	}
	add("llama.attention.layer_norm_rms_epsilon", typeFloat32, float32(1e-5))

	const unknown, control, oneByte = 2, 3, 6
	texts, kinds := []any{"<unk>", "<s>", "</s>"}, []int32{unknown, control, control}
	for b := range 256 {
		texts, kinds = append(texts, fmt.Sprintf("<0x%02X>", b)), append(kinds, oneByte)
	}
	add("tokenizer.ggml.model", typeString, "llama")
	add("tokenizer.ggml.tokens", append([]any{typeArray, typeString, uint64(tokens)}, texts...)...)
	add("tokenizer.ggml.token_type", typeArray, typeInt32, uint64(tokens), kinds)
	add("tokenizer.chat_template", typeString, chatTemplate)
	return count
}
