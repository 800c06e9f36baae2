package wecom

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

const (
	// paddingBlockSize is the block size of WeCom's PKCS#7 padding. It is twice the block size of AES.
	paddingBlockSize = 32
	// The plaintext of an encrypted message starts with saltSize random bytes and a four-byte length.
	saltSize   = 16
	headerSize = saltSize + 4
)

var errDecrypt = errors.New("the data is damaged or was encrypted with another key")

// An aesKey is a key for AES-256-CBC. WeCom uses the first half of the key as the IV.
type aesKey [32]byte

// parseKey decodes base64 with or without padding. It does not use strict decoding, because WeCom's keys have
// non-zero trailing bits.
func parseKey(encoded string) (aesKey, error) {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(raw) != len(aesKey{}) {
		return aesKey{}, errors.New("it is not 32 bytes in base64")
	}
	return aesKey(raw), nil
}

func (k aesKey) block() cipher.Block {
	block, _ := aes.NewCipher(k[:]) // The key always has a valid length.
	return block
}

func (k aesKey) cbcDecrypter() cipher.BlockMode {
	return cipher.NewCBCDecrypter(k.block(), k[:aes.BlockSize])
}

// encrypt encrypts a message. It appends no receive id, because a company's own bot has an empty receive id.
func (k aesKey) encrypt(message []byte) string {
	data := make([]byte, saltSize, headerSize+len(message)+paddingBlockSize)
	_, _ = rand.Read(data)
	data = append(binary.BigEndian.AppendUint32(data, uint32(len(message))), message...)
	padding := paddingBlockSize - len(data)%paddingBlockSize
	data = append(data, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(k.block(), k[:aes.BlockSize]).CryptBlocks(data, data)
	return base64.StdEncoding.EncodeToString(data)
}

// decrypt decrypts a message and ignores its receive id. It does not authenticate the message, so the caller
// must check the signature first.
func (k aesKey) decrypt(ciphertext string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(ciphertext)
	if err == nil {
		data, err = decryptAndUnpad(k.cbcDecrypter(), data)
	}
	if err != nil || len(data) < headerSize {
		return nil, errDecrypt
	}
	length, rest := binary.BigEndian.Uint32(data[saltSize:]), data[headerSize:]
	if int64(length) > int64(len(rest)) {
		return nil, errDecrypt
	}
	return rest[:length], nil
}

// decryptAndUnpad decrypts the last blocks of a ciphertext in place, and removes the padding.
func decryptAndUnpad(mode cipher.BlockMode, data []byte) ([]byte, error) {
	if len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, errDecrypt
	}
	mode.CryptBlocks(data, data)
	last := data[len(data)-1:]
	padding := int(last[0])
	if padding == 0 || padding > paddingBlockSize || !bytes.HasSuffix(data, bytes.Repeat(last, padding)) {
		return nil, errDecrypt
	}
	return data[:len(data)-padding], nil
}

func sign(token, timestamp, nonce, ciphertext string) string {
	parts := []string{token, timestamp, nonce, ciphertext}
	slices.Sort(parts)
	sum := sha1.Sum([]byte(strings.Join(parts, "")))
	return hex.EncodeToString(sum[:])
}
